// Infers the order of the layers of a multilayer perceptron, which a file of weights does not state.
//
// A wrong order would often run all the same, as hidden layers tend to have one width, and give a false
// result. So where names and shapes leave the order open, the file is refused. docs/networks.md states the
// conventions for users.

#pragma once

#include "io/networks/weights.h"

namespace pinncheck::io {

struct LayerShape {
  std::string name;
  long long n_inputs = 0;
  long long n_outputs = 0;
};

struct LayerOrder {
  /// Indices of the layers, as they run.
  std::vector<int> layers;
  /// A sentence for a warning, if the layers could also be several networks side by side.
  std::optional<std::string> doubt = {};
};

/// `layers` must not be empty, and is in the order of the file. Throws a GraphError, whose message is one
/// clause, if no order fits or several do.
LayerOrder order_layers(const std::vector<LayerShape>& layers, TensorOrder file_order);

} // namespace pinncheck::io
