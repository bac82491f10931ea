// Gives the polar angle in an ONNX model accurate derivatives.
//
// ONNX has no atan2(y, x). Exporters write it as Atan(Div(y, x)), followed by Where nodes that choose among
// its shifts by pi. Near x = 0 the derivatives of y / x overflow or cancel, although the angle is smooth
// there. So those nodes are replaced, before the model is traced, by an operator that divides by the larger
// of x and y.

#pragma once

#include "io/networks/onnx_node.h"
#include "io/networks/onnx_proto.h"

namespace pinncheck::io {

/// The domain of the new nodes. A file that uses it itself is refused.
constexpr std::string_view atan_of_quotient_domain = "pinncheck";

/// Moves each such Atan to that domain, with y and x as its inputs; in branches, loops and local functions
/// too.
void rewrite_atan2(onnx::ModelProto& model);

/// The operator of those nodes: atan(y / x).
OnnxOperator atan_of_quotient_operator();

} // namespace pinncheck::io
