// Comparisons, extrema and rounded quotients, composed of the steps that a graph has. Like the operations of
// GraphBuilder, they act element by element on equally long lists.

#pragma once

#include "network/builder.h"

namespace pinncheck::io {

// Nearly every function that traces a model names these.
using network::GraphBuilder;
using network::Operands;

/// Comparisons give 1 or 0. All but `not_equal` give 0 for NaN.
Operands greater(GraphBuilder& builder, const Operands& a, const Operands& b);
Operands less(GraphBuilder& builder, const Operands& a, const Operands& b);
Operands greater_equal(GraphBuilder& builder, const Operands& a, const Operands& b);
Operands less_equal(GraphBuilder& builder, const Operands& a, const Operands& b);
Operands equal(GraphBuilder& builder, const Operands& a, const Operands& b);
Operands not_equal(GraphBuilder& builder, const Operands& a, const Operands& b);

Operands maximum(GraphBuilder& builder, const Operands& a, const Operands& b);
Operands minimum(GraphBuilder& builder, const Operands& a, const Operands& b);
Operands absolute(GraphBuilder& builder, const Operands& x);
/// -1, 0 or 1.
Operands sign(GraphBuilder& builder, const Operands& x);
/// Rounded towards zero.
Operands truncated(GraphBuilder& builder, const Operands& x);

/// a / b, rounded down or towards zero. They are exact for integers.
Operands floored_quotient(GraphBuilder& builder, const Operands& a, const Operands& b);
Operands truncated_quotient(GraphBuilder& builder, const Operands& a, const Operands& b);

/// log(exp(a) + exp(b)), without overflow and without a branch.
Operands log_add_exp(GraphBuilder& builder, Operands a, Operands b);

/// As many constants as `like` has elements.
inline Operands filled_like(const Operands& like, double value) {
  return network::constant_operands(std::vector(like.size(), value));
}

} // namespace pinncheck::io
