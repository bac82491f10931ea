#pragma once

#include "network/program.h"
#include <string>

namespace pinncheck {

/// An ONNX model in double precision, from points [N, inputs] to values [N, outputs]. The program may have
/// dense, affine and multiply steps, and apply tanh, sigmoid, softplus, sin or erf. The model loads in
/// ONNX Runtime, which takes erf in single precision.
std::string to_onnx(const Program& program);

} // namespace pinncheck
