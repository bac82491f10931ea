// A network as the commands pass it around: its graph, and what messages say about it.

#pragma once

#include "network/graph.h"

#include <map>
#include <memory>
#include <string>

namespace pinncheck::network {

/// Cheap to copy, as copies share the graph. It knows nothing of the problem that it is meant to solve.
struct Network {
  /// Names the network in messages; usually the path of its file.
  std::string source;
  std::shared_ptr<const Graph> graph;
  /// For a file of weights alone: the architecture that was inferred, in words. Empty if the file itself says
  /// what the network computes.
  std::string inferred = {};
  /// By name: the learned numbers that were asked of its file.
  std::map<std::string, double> scalars = {};

  struct Part {
    std::string name;
    std::string source;
    int n_inputs = 0;
    int n_outputs = 0;
    /// As `describe_architecture` gives it.
    std::string architecture = {};
  };
  /// If `graph` is several networks `side_by_side`: those, in order. One that the problem does not name is
  /// "out".
  std::vector<Part> parts = {};
};

} // namespace pinncheck::network
