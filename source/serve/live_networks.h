#pragma once

// Networks that a client holds in its memory: a listed graph with its latest weights, or a function that only
// the client can evaluate.

#include "network/graph.h"
#include "serve/connection.h"

namespace pinncheck::serve {

/// A graph of ONNX operators, without the numbers of its weights.
struct ListedGraph {
  /// An ONNX model without those tensors, serialised.
  std::string model;
  std::vector<std::vector<int>> weight_shapes;
};

/// From the keys of the request "graph".
ListedGraph listed_graph(const Json& request);

/// `weights` holds the numbers of all its weights in turn. Throws an InputError as the reader of ONNX files
/// does.
network::Graph with_weights(const ListedGraph& graph, const std::vector<double>& weights);

/// From the key "evaluated" of the request "network". Each evaluation is a question on `connection`, which
/// must outlive the graph, and names the network by its handle.
network::Graph evaluated_graph(const Json& description, long long handle, Connection& connection);

} // namespace pinncheck::serve
