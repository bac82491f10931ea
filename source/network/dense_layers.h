// The graph of a multilayer perceptron, from its matrices and biases.

#pragma once

#include "network/activation.h"
#include "network/graph.h"

#include <pinncheck/network.h>

namespace pinncheck::network {

/// Runs the layers in order, with `activation` after each but the last. They may come straight from a user:
/// an InputError names the layer, counted from 1, whose sizes do not fit or whose numbers are not finite.
Graph chain_dense_layers(std::vector<DenseLayer> layers, Activation activation);

} // namespace pinncheck::network
