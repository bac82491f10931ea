#include "io/networks/array_arithmetic.h"

#include "support/containers.h"
#include "support/text.h"

#include <limits>

namespace pinncheck::io {
namespace {

/// a - b, but 0 for equal constants: infinity equals itself.
network::Operands difference(network::GraphBuilder& builder, const network::Operands& a,
                             const network::Operands& b) {
  network::Operands result = builder.subtract(a, b);
  for (int i = 0; i < count(a); ++i)
    if (is_known(a[i]) && a[i] == b[i])
      result[i] = network::constant_operand(0);
  return result;
}

/// log(exp(a) + exp(b)) = a + softplus(b - a). A constant below zero may be a mask such as -infinity, and
/// takes the place of b, where it cancels nothing.
network::Operands log_add_exp(network::GraphBuilder& builder, network::Operands a, network::Operands b) {
  for (int i = 0; i < count(a); ++i) {
    for (network::Operand* pick : {&a[i], &b[i]})
      pick->constant = std::max(pick->constant, std::numeric_limits<double>::lowest());
    if (is_known(a[i]) && a[i].constant < b[i].constant)
      std::swap(a[i], b[i]);
  }
  return builder.add(a, builder.apply(network::Function::softplus, builder.subtract(b, a)));
}

} // namespace

network::Operands greater(network::GraphBuilder& builder, const network::Operands& a,
                          const network::Operands& b) {
  return builder.apply(network::Function::positive, difference(builder, a, b));
}
network::Operands less(network::GraphBuilder& builder, const network::Operands& a,
                       const network::Operands& b) {
  return greater(builder, b, a);
}
network::Operands at_least(network::GraphBuilder& builder, const network::Operands& a,
                           const network::Operands& b) {
  return builder.apply(network::Function::not_negative, difference(builder, a, b));
}
network::Operands at_most(network::GraphBuilder& builder, const network::Operands& a,
                          const network::Operands& b) {
  return at_least(builder, b, a);
}
network::Operands equal(network::GraphBuilder& builder, const network::Operands& a,
                        const network::Operands& b) {
  const network::Operands not_below = at_least(builder, a, b);
  return builder.multiply(not_below, at_most(builder, a, b));
}

network::Operands larger(network::GraphBuilder& builder, const network::Operands& a,
                         const network::Operands& b) {
  return builder.choose(builder.subtract(b, a), b, a);
}
network::Operands smaller(network::GraphBuilder& builder, const network::Operands& a,
                          const network::Operands& b) {
  return builder.choose(builder.subtract(a, b), b, a);
}
network::Operands magnitude(network::GraphBuilder& builder, const network::Operands& x) {
  return builder.activate("leaky_relu", x, -1);
}
network::Operands sign(network::GraphBuilder& builder, const network::Operands& x) {
  const network::Operands is_positive = builder.apply(network::Function::positive, x);
  return builder.subtract(is_positive, builder.apply(network::Function::positive, builder.affine(x, -1, 0)));
}
network::Operands truncated(network::GraphBuilder& builder, const network::Operands& x) {
  const network::Operands size = builder.apply(network::Function::floor, magnitude(builder, x));
  return builder.choose(x, size, builder.affine(size, -1, 0));
}

network::Operands floored_quotient(network::GraphBuilder& builder, const network::Operands& a,
                                   const network::Operands& b) {
  // A quotient is taken as a * (1 / b), which can fall just short of a whole number: 49 * (1 / 49) < 1.
  const network::Operands first = builder.apply(network::Function::floor, builder.divide(a, b));
  const network::Operands rest = builder.subtract(a, builder.multiply(builder.affine(first, 1, 1), b));
  return builder.add(first, builder.apply(network::Function::not_negative, builder.multiply(rest, b)));
}

network::Operands truncated_quotient(network::GraphBuilder& builder, const network::Operands& a,
                                     const network::Operands& b) {
  const network::Operands numerator = magnitude(builder, a);
  const network::Operands size = floored_quotient(builder, numerator, magnitude(builder, b));
  const network::Operands negated = builder.affine(size, -1, 0);
  return builder.choose(builder.multiply(a, b), size, negated);
}

Array combined(network::GraphBuilder& builder, const Binary& f, const Array& a, const Array& b) {
  return elementwise({a, b}, [&](const Lists& x) { return f(builder, x[0], x[1]); });
}

Array applied(network::GraphBuilder& builder, network::Function f, const Array& x, double exponent) {
  return elementwise({x}, [&](const Lists& lists) { return builder.apply(f, lists[0], exponent); });
}

Array scaled(network::GraphBuilder& builder, const Array& x, double scale, double shift) {
  return elementwise({x}, [&](const Lists& lists) { return builder.affine(lists[0], scale, shift); });
}

Array chosen(network::GraphBuilder& builder, const Array& test, const Array& yes, const Array& no) {
  return elementwise({yes, no, test}, [&](const Lists& x) { return builder.choose(x[2], x[0], x[1]); });
}

Array folded(network::GraphBuilder& builder, const Binary& f, const Array& x, const Shape& axes) {
  if (x.elements.empty())
    throw GraphError("it reduces an empty tensor");
  Array result = x;
  for (const long long given : axes) {
    const int axis = axis_of(given, x.rank());
    // Halves are joined, so that n elements take log(n) steps.
    while (result.shape[axis] > 1) {
      const long long half = result.shape[axis] / 2;
      const Array pairs =
          combined(builder, f, sliced(result, axis, 0, half), sliced(result, axis, half, 2 * half));
      const Array odd_one = sliced(result, axis, 2 * half, result.shape[axis]);
      result = concatenated({&pairs, &odd_one}, axis);
    }
  }
  return result;
}

Array mean(network::GraphBuilder& builder, const Array& x, const Shape& axes) {
  const Array sum = summed(builder, x, axes);
  const int terms = count(x.elements) / count(sum.elements);
  return combined(builder,
                  x.type == ElementType::real ? Binary(&network::GraphBuilder::divide) : truncated_quotient,
                  sum, scalar(terms));
}

Array log_sum_exp(network::GraphBuilder& builder, const Array& x, const Shape& axes) {
  return folded(builder, log_add_exp, x, axes);
}

Array softmax(network::GraphBuilder& builder, const Array& x, const Shape& axes) {
  // The shift keeps exp from overflowing. The division cancels its rounding, which grows with the size of x.
  const Array shift = log_sum_exp(builder, x, axes);
  const Array powers =
      applied(builder, network::Function::exp, combined(builder, &network::GraphBuilder::subtract, x, shift));
  return combined(builder, &network::GraphBuilder::multiply, powers,
                  applied(builder, network::Function::power, summed(builder, powers, axes), -1));
}

Standardised standardised(network::GraphBuilder& builder, const Array& x, const Shape& axes, double epsilon) {
  const Array centre = mean(builder, x, axes);
  const Array centred = combined(builder, &network::GraphBuilder::subtract, x, centre);
  const Array variance = mean(builder, applied(builder, network::Function::power, centred, 2), axes);
  const Array scale = applied(builder, network::Function::power, scaled(builder, variance, 1, epsilon), -0.5);
  return {combined(builder, &network::GraphBuilder::multiply, centred, scale), centre, scale};
}

} // namespace pinncheck::io
