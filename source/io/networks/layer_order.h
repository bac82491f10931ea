#pragma once

#include <string>
#include <vector>

namespace pinncheck::io {

struct LayerShape {
  std::string name;
  long long inputs = 0;
  long long outputs = 0;
};

struct LayerOrder {
  /// Indices of the layers, as they run.
  std::vector<int> layers;
  /// A sentence, if the layers could also be several networks.
  std::string doubt = {};
};

/// The order of a perceptron's layers, from their names and shapes. If `is_as_defined`, the list is in the
/// order in which the model defines them. Throws GraphError, with a clause, if that leaves the order open.
LayerOrder order_layers(const std::vector<LayerShape>& layers, bool is_as_defined);

} // namespace pinncheck::io
