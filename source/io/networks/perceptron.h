#pragma once

#include "io/networks/weights.h"

namespace pinncheck::io {

struct Perceptron {
  network::Graph graph;
  /// Its widths and layers in words, and what of the file was left out. The last full stop is missing.
  std::string description;
};

/// The activations that weights alone can be given.
const std::vector<std::string>& activation_names();

/// Chains dense layers by their names and shapes, with `activation` after each but the last.
/// Throws GraphError if the weights are not those of a plain multilayer perceptron.
Perceptron to_perceptron(const Weights& weights, const std::string& activation);

} // namespace pinncheck::io
