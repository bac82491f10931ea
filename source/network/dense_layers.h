// The graph of a multilayer perceptron, from its matrices and biases.

#pragma once

#include "network/activation.h"
#include "network/graph.h"

namespace pinncheck::network {

/// The map x -> weights * x + bias.
struct DenseLayer {
  int n_inputs = 0;
  int n_outputs = 0;
  /// Row by row: the weight of input j in output i is weights[i * n_inputs + j].
  std::vector<double> weights = {};
  /// One for each output; or empty, for a layer without a bias.
  std::vector<double> bias = {};
};

/// Runs the layers in order, with `activation` after each but the last. They may come straight from a user:
/// an InputError names the layer, counted from 1, whose sizes do not fit or whose numbers are not finite.
Graph chain_dense_layers(std::vector<DenseLayer> layers, Activation activation);

} // namespace pinncheck::network
