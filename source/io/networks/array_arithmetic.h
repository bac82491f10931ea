// Arithmetic on symbolic arrays, which appends steps to a graph. Arrays broadcast as in NumPy, and a result
// has the type of the first array. What is computed from a placeholder is a placeholder. Errors are as in
// symbolic_array.h.

#pragma once

#include "io/networks/operand_functions.h"
#include "io/networks/symbolic_array.h"

namespace pinncheck::io {

/// A function of operand_functions.h, or an operation of GraphBuilder such as `&GraphBuilder::add`.
using UnaryOperandFunction = std::function<Operands(GraphBuilder&, const Operands&)>;
using BinaryOperandFunction = std::function<Operands(GraphBuilder&, const Operands&, const Operands&)>;

/// The placeholder for what is computed from two elements; or `a`, if neither is a placeholder.
network::Operand merged_placeholder(const network::Operand& a, const network::Operand& b);

/// `f` of each element, or of each pair of elements. It is called on long lists, and so appends few steps.
SymbolicArray elementwise(GraphBuilder& builder, const UnaryOperandFunction& f, const SymbolicArray& x);
SymbolicArray elementwise(GraphBuilder& builder, const BinaryOperandFunction& f, const SymbolicArray& a,
                          const SymbolicArray& b);

SymbolicArray add(GraphBuilder& builder, const SymbolicArray& a, const SymbolicArray& b);
SymbolicArray subtract(GraphBuilder& builder, const SymbolicArray& a, const SymbolicArray& b);
SymbolicArray multiply(GraphBuilder& builder, const SymbolicArray& a, const SymbolicArray& b);
/// Unless `a` is real, the quotient is rounded towards zero.
SymbolicArray divide(GraphBuilder& builder, const SymbolicArray& a, const SymbolicArray& b);
SymbolicArray applied(GraphBuilder& builder, network::Function f, const SymbolicArray& x,
                      double exponent = 0);
SymbolicArray power(GraphBuilder& builder, const SymbolicArray& x, double exponent);
/// scale * x + shift
SymbolicArray affine(GraphBuilder& builder, const SymbolicArray& x, double scale, double shift = 0);
/// `if_positive` where `test` is above zero, else `otherwise`. The result has the type of `if_positive`.
SymbolicArray chosen(GraphBuilder& builder, const SymbolicArray& test, const SymbolicArray& if_positive,
                     const SymbolicArray& otherwise);

/// Reduces `axes` to an extent of 1 by `f`, which must be associative and commutative.
SymbolicArray folded(GraphBuilder& builder, const BinaryOperandFunction& f, const SymbolicArray& x,
                     const ArrayAxes& axes);

} // namespace pinncheck::io
