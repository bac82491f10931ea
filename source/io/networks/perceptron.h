// Makes a network of a file of weights alone, by taking it for a plain multilayer perceptron: dense layers in
// a chain, with one activation after each but the last.

#pragma once

#include "io/networks/weights.h"

namespace pinncheck::io {

struct InferredPerceptron {
  network::Graph graph;
  /// For the user to check: its widths and layers in words, and what of the file was left out. It lacks the
  /// last full stop.
  std::string description;
};

/// Groups the tensors into layers by their names, and orders those as layer_order.h says. `activation_name`
/// is as the user typed it. Throws GraphError if it is empty or unknown, or if the weights are not those of a
/// plain perceptron.
InferredPerceptron to_perceptron(const WeightFile& file, const std::string& activation_name);

} // namespace pinncheck::io
