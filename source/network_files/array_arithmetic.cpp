#include "network_files/array_arithmetic.h"

#include "support/text.h"

#include <limits>

namespace pinncheck {
namespace {

/// a - b, but 0 for equal constants: infinity equals itself.
Picks difference(Builder& builder, const Picks& a, const Picks& b) {
  Picks result = builder.subtract(a, b);
  for (int i = 0; i < count(a); ++i)
    if (is_known(a[i]) && a[i] == b[i])
      result[i] = constant_pick(0);
  return result;
}

/// log(exp(a) + exp(b)) = a + softplus(b - a). A constant below zero may be a mask such as -infinity, and
/// takes the place of b, where it cancels nothing.
Picks log_add_exp(Builder& builder, Picks a, Picks b) {
  for (int i = 0; i < count(a); ++i) {
    for (Pick* pick : {&a[i], &b[i]})
      pick->constant = std::max(pick->constant, std::numeric_limits<double>::lowest());
    if (is_known(a[i]) && a[i].constant < b[i].constant)
      std::swap(a[i], b[i]);
  }
  return builder.add(a, builder.apply(Function::softplus, builder.subtract(b, a)));
}

} // namespace

Picks greater(Builder& builder, const Picks& a, const Picks& b) {
  return builder.apply(Function::positive, difference(builder, a, b));
}
Picks less(Builder& builder, const Picks& a, const Picks& b) {
  return greater(builder, b, a);
}
Picks at_least(Builder& builder, const Picks& a, const Picks& b) {
  return builder.apply(Function::not_negative, difference(builder, a, b));
}
Picks at_most(Builder& builder, const Picks& a, const Picks& b) {
  return at_least(builder, b, a);
}
Picks equal(Builder& builder, const Picks& a, const Picks& b) {
  const Picks not_below = at_least(builder, a, b);
  return builder.multiply(not_below, at_most(builder, a, b));
}

Picks larger(Builder& builder, const Picks& a, const Picks& b) {
  return builder.choose(builder.subtract(b, a), b, a);
}
Picks smaller(Builder& builder, const Picks& a, const Picks& b) {
  return builder.choose(builder.subtract(a, b), b, a);
}
Picks magnitude(Builder& builder, const Picks& x) {
  return builder.activate("leaky_relu", x, -1);
}
Picks sign(Builder& builder, const Picks& x) {
  const Picks is_positive = builder.apply(Function::positive, x);
  return builder.subtract(is_positive, builder.apply(Function::positive, builder.affine(x, -1, 0)));
}
Picks truncated(Builder& builder, const Picks& x) {
  const Picks size = builder.apply(Function::floor, magnitude(builder, x));
  return builder.choose(x, size, builder.affine(size, -1, 0));
}

Picks floored_quotient(Builder& builder, const Picks& a, const Picks& b) {
  // A quotient is taken as a * (1 / b), which can fall just short of a whole number: 49 * (1 / 49) < 1.
  const Picks first = builder.apply(Function::floor, builder.divide(a, b));
  const Picks rest = builder.subtract(a, builder.multiply(builder.affine(first, 1, 1), b));
  return builder.add(first, builder.apply(Function::not_negative, builder.multiply(rest, b)));
}

Picks truncated_quotient(Builder& builder, const Picks& a, const Picks& b) {
  const Picks numerator = magnitude(builder, a);
  const Picks size = floored_quotient(builder, numerator, magnitude(builder, b));
  const Picks negated = builder.affine(size, -1, 0);
  return builder.choose(builder.multiply(a, b), size, negated);
}

Array combined(Builder& builder, const Binary& f, const Array& a, const Array& b) {
  return elementwise({a, b}, [&](const Lists& x) { return f(builder, x[0], x[1]); });
}

Array applied(Builder& builder, Function f, const Array& x, double exponent) {
  return elementwise({x}, [&](const Lists& lists) { return builder.apply(f, lists[0], exponent); });
}

Array scaled(Builder& builder, const Array& x, double scale, double shift) {
  return elementwise({x}, [&](const Lists& lists) { return builder.affine(lists[0], scale, shift); });
}

Array chosen(Builder& builder, const Array& test, const Array& yes, const Array& no) {
  return elementwise({yes, no, test}, [&](const Lists& x) { return builder.choose(x[2], x[0], x[1]); });
}

Array folded(Builder& builder, const Binary& f, const Array& x, const Shape& axes) {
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

Array mean(Builder& builder, const Array& x, const Shape& axes) {
  const Array sum = summed(builder, x, axes);
  const int terms = count(x.elements) / count(sum.elements);
  return combined(builder, x.type == ElementType::real ? Binary(&Builder::divide) : truncated_quotient, sum,
                  scalar(terms));
}

Array log_sum_exp(Builder& builder, const Array& x, const Shape& axes) {
  return folded(builder, log_add_exp, x, axes);
}

Array softmax(Builder& builder, const Array& x, const Shape& axes) {
  // The shift keeps exp from overflowing. The division cancels its rounding, which grows with the size of x.
  const Array shift = log_sum_exp(builder, x, axes);
  const Array powers = applied(builder, Function::exp, combined(builder, &Builder::subtract, x, shift));
  return combined(builder, &Builder::multiply, powers,
                  applied(builder, Function::power, summed(builder, powers, axes), -1));
}

Standardised standardised(Builder& builder, const Array& x, const Shape& axes, double epsilon) {
  const Array centre = mean(builder, x, axes);
  const Array centred = combined(builder, &Builder::subtract, x, centre);
  const Array variance = mean(builder, applied(builder, Function::power, centred, 2), axes);
  const Array scale = applied(builder, Function::power, scaled(builder, variance, 1, epsilon), -0.5);
  return {combined(builder, &Builder::multiply, centred, scale), centre, scale};
}

} // namespace pinncheck
