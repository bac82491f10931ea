// The exception of all readers of network files, and a check that they share.

#pragma once

#include "network/graph.h"

#include <stdexcept>

namespace pinncheck::io {

/// What is wrong with a network's file. The message is a clause and usually advice, without the file's name
/// and without a last full stop. `read_network` and `read_onnx` add those, and throw it on as an InputError.
class GraphError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// For NaN or infinity that no stored number holds, but that arises when constants are worked out.
[[noreturn]] void refuse_non_finite_constants();

/// Refuses a graph that has such a weight, bias or exponent.
void check_finite(const network::Graph& graph);

} // namespace pinncheck::io
