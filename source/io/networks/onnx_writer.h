// Writes a trained network as ONNX.

#pragma once

#include "network/graph.h"

#include <string>

namespace pinncheck::io {

/// The bytes of a model in double precision, from points "x" [N, inputs] to values "out" [N, outputs]. After
/// its input, the graph must have one or more steps of the kinds that training makes: dense, affine,
/// multiply, and apply with tanh, sigmoid, softplus, sin or erf. The model loads in ONNX Runtime, which takes
/// erf in single precision.
std::string to_onnx(const network::Graph& graph);

} // namespace pinncheck::io
