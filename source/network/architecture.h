#pragma once

#include "network/graph.h"

#include <string>

namespace pinncheck::network {

/// For a reader, in whole sentences: the layers, their widths and activations, and the number of weights. It
/// is of the graph as it is evaluated, in which a scaling may have become part of a layer.
std::string describe_architecture(const Graph& graph);

} // namespace pinncheck::network
