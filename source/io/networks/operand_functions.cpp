#include "io/networks/operand_functions.h"

#include "support/containers.h"

#include <limits>

namespace pinncheck::io {
namespace {

using network::Function;

/// a - b, but 0 for equal constants, so that infinity equals itself.
Operands difference(GraphBuilder& builder, const Operands& a, const Operands& b) {
  Operands result = builder.subtract(a, b);
  for (int i = 0; i < count(a); ++i)
    if (a[i].is_constant() && a[i] == b[i])
      result[i] = network::constant_operand(0);
  return result;
}

} // namespace

Operands greater(GraphBuilder& builder, const Operands& a, const Operands& b) {
  return builder.apply(Function::positive, difference(builder, a, b));
}

Operands less(GraphBuilder& builder, const Operands& a, const Operands& b) {
  return greater(builder, b, a);
}

Operands greater_equal(GraphBuilder& builder, const Operands& a, const Operands& b) {
  return builder.apply(Function::not_negative, difference(builder, a, b));
}

Operands less_equal(GraphBuilder& builder, const Operands& a, const Operands& b) {
  return greater_equal(builder, b, a);
}

Operands equal(GraphBuilder& builder, const Operands& a, const Operands& b) {
  const Operands not_below = greater_equal(builder, a, b);
  return builder.multiply(not_below, less_equal(builder, a, b));
}

Operands not_equal(GraphBuilder& builder, const Operands& a, const Operands& b) {
  return builder.affine(equal(builder, a, b), -1, 1);
}

Operands maximum(GraphBuilder& builder, const Operands& a, const Operands& b) {
  return builder.choose(builder.subtract(b, a), b, a);
}

Operands minimum(GraphBuilder& builder, const Operands& a, const Operands& b) {
  return builder.choose(builder.subtract(a, b), b, a);
}

Operands absolute(GraphBuilder& builder, const Operands& x) {
  return builder.choose(x, x, builder.negate(x));
}

Operands sign(GraphBuilder& builder, const Operands& x) {
  const Operands is_positive = builder.apply(Function::positive, x);
  return builder.subtract(is_positive, builder.apply(Function::positive, builder.negate(x)));
}

Operands truncated(GraphBuilder& builder, const Operands& x) {
  const Operands magnitude = builder.apply(Function::floor, absolute(builder, x));
  return builder.choose(x, magnitude, builder.negate(magnitude));
}

Operands floored_quotient(GraphBuilder& builder, const Operands& a, const Operands& b) {
  // A quotient is taken as a * (1 / b), which can fall just short of an integer: 49 * (1 / 49) < 1. So its
  // floor q is raised by 1 if (a - (q + 1) b) b >= 0, which says that a / b >= q + 1.
  const Operands q = builder.apply(Function::floor, builder.divide(a, b));
  const Operands remainder = builder.subtract(a, builder.multiply(builder.affine(q, 1, 1), b));
  return builder.add(q, builder.apply(Function::not_negative, builder.multiply(remainder, b)));
}

Operands truncated_quotient(GraphBuilder& builder, const Operands& a, const Operands& b) {
  const Operands numerator = absolute(builder, a);
  const Operands magnitude = floored_quotient(builder, numerator, absolute(builder, b));
  const Operands negated = builder.negate(magnitude);
  return builder.choose(builder.multiply(a, b), magnitude, negated);
}

// As a + softplus(b - a). A negative constant may be a mask, such as -1e30 or -infinity. It is made finite,
// and takes the place of b: as a, it would cancel all digits of the other.
Operands log_add_exp(GraphBuilder& builder, Operands a, Operands b) {
  constexpr double lowest = std::numeric_limits<double>::lowest();
  for (int i = 0; i < count(a); ++i) {
    a[i].constant = std::max(a[i].constant, lowest);
    b[i].constant = std::max(b[i].constant, lowest);
    // The field `constant` is 0 in an operand that is none.
    if (a[i].is_constant() && a[i].constant < b[i].constant)
      std::swap(a[i], b[i]);
  }
  return builder.add(a, builder.apply(Function::softplus, builder.subtract(b, a)));
}

} // namespace pinncheck::io
