#pragma once

#include "network/graph.h"

#include <memory>
#include <string>

namespace pinncheck::network {

/// A graph with its weights, and where it came from.
struct Network {
  /// The file's name, for messages.
  std::string source;
  std::shared_ptr<const Graph> graph;
  /// For a file of weights alone: the architecture that was inferred.
  std::string inferred = {};
};

} // namespace pinncheck::network
