#pragma once

#include "network/graph.h"
#include <string>

namespace pinncheck::io {

/// An ONNX model in double precision, from points [N, inputs] to values [N, outputs]. The program may have
/// dense, affine and multiply steps, and apply tanh, sigmoid, softplus, sin or erf. The model loads in
/// ONNX Runtime, which takes erf in single precision.
std::string to_onnx(const network::Graph& graph);

} // namespace pinncheck::io
