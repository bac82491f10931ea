#pragma once

#include "expression/expr.h"
#include "expression/given_function.h"
#include "support/assertions.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <type_traits>

/// The numerical meaning of each Op, written once for all number types: double, Interval and TaylorModel.
namespace pinncheck::inline expression {

/// The operations that a number type cannot supply as + - * / or as a function of <cmath>, found by
/// argument-dependent lookup. This general form is for floating-point types. A type without a total order
/// specialises it, as in interval_arithmetic.h.
template <class Number>
struct Arithmetic {
  static Number less(const Number& a, const Number& b) { return Number(a < b ? 1.0 : 0.0); }
  static Number less_equal(const Number& a, const Number& b) { return Number(a <= b ? 1.0 : 0.0); }
  static Number equal(const Number& a, const Number& b) { return Number(a == b ? 1.0 : 0.0); }
  static Number select(const Number& condition, const Number& if_true, const Number& if_false) {
    return condition != Number(0.0) ? if_true : if_false;
  }
  /// Unlike std::min and std::max, these never hide a NaN. Both comparisons then fail, and the sum is NaN.
  static Number min(const Number& a, const Number& b) {
    if (a < b)
      return a;
    return b <= a ? b : Number(a + b);
  }
  static Number max(const Number& a, const Number& b) {
    if (a > b)
      return a;
    return b >= a ? b : Number(a + b);
  }
  /// Squares are by far the most common powers, and a product is much cheaper than pow.
  static Number power(const Number& base, const Number& exponent) {
    using std::pow;
    return exponent == Number(2.0) ? Number(base * base) : Number(pow(base, exponent));
  }
};

/// out[i] = op(a[i], b[i], c[i]) for i < n. The arrays of arguments that `op` does not take are not read.
/// `op` must not be a constant, a symbol, a given function or a divergence term.
template <class Number>
void apply(Op op, int n, const Number* a, const Number* b, const Number* c, Number* out) {
  using std::abs, std::atan, std::atan2, std::cos, std::cosh, std::erf, std::exp, std::log, std::sin,
      std::sinh, std::sqrt, std::tan, std::tanh;
  using Special = Arithmetic<Number>;
  // The switch stands outside the loop, so that each loop can be vectorised.
  const auto fill = [&](auto formula) {
    for (int i = 0; i < n; ++i)
      out[i] = formula(i);
  };
  switch (op) {
  case Op::add: fill([&](int i) -> Number { return a[i] + b[i]; }); break;
  case Op::subtract: fill([&](int i) -> Number { return a[i] - b[i]; }); break;
  case Op::multiply: fill([&](int i) -> Number { return a[i] * b[i]; }); break;
  case Op::divide: fill([&](int i) -> Number { return a[i] / b[i]; }); break;
  case Op::negate: fill([&](int i) -> Number { return -a[i]; }); break;
  case Op::power: fill([&](int i) -> Number { return Special::power(a[i], b[i]); }); break;
  case Op::sin: fill([&](int i) -> Number { return sin(a[i]); }); break;
  case Op::cos: fill([&](int i) -> Number { return cos(a[i]); }); break;
  case Op::tan: fill([&](int i) -> Number { return tan(a[i]); }); break;
  case Op::exp: fill([&](int i) -> Number { return exp(a[i]); }); break;
  case Op::log: fill([&](int i) -> Number { return log(a[i]); }); break;
  case Op::sqrt: fill([&](int i) -> Number { return sqrt(a[i]); }); break;
  case Op::abs: fill([&](int i) -> Number { return abs(a[i]); }); break;
  case Op::tanh: fill([&](int i) -> Number { return tanh(a[i]); }); break;
  case Op::sinh: fill([&](int i) -> Number { return sinh(a[i]); }); break;
  case Op::cosh: fill([&](int i) -> Number { return cosh(a[i]); }); break;
  case Op::atan: fill([&](int i) -> Number { return atan(a[i]); }); break;
  case Op::erf: fill([&](int i) -> Number { return erf(a[i]); }); break;
  case Op::atan2: fill([&](int i) -> Number { return atan2(a[i], b[i]); }); break;
  case Op::min: fill([&](int i) { return Special::min(a[i], b[i]); }); break;
  case Op::max: fill([&](int i) { return Special::max(a[i], b[i]); }); break;
  case Op::less: fill([&](int i) { return Special::less(a[i], b[i]); }); break;
  case Op::less_equal: fill([&](int i) { return Special::less_equal(a[i], b[i]); }); break;
  case Op::equal: fill([&](int i) { return Special::equal(a[i], b[i]); }); break;
  case Op::select: fill([&](int i) { return Special::select(a[i], b[i], c[i]); }); break;
  case Op::constant:
  case Op::symbol:
  case Op::given:
  case Op::divergence_term: PINNCHECK_ASSERT(false, "operation {} has no formula", static_cast<int>(op));
  }
}

/// The same for a node of Op::given. Of the derivatives there is no enclosure but the whole line.
template <class Number>
void apply_given(const Expr& node, int n, const std::array<const Number*, 3>& arguments, Number* out) {
  const GivenFunction& function = *node.function();
  const Partial& partial = node.symbol().partial;
  const int n_arguments = static_cast<int>(node.arguments().size());
  if constexpr (std::is_floating_point_v<Number>) {
    std::vector<Point> points(n);
    for (int k = 0; k < n_arguments; ++k)
      for (int i = 0; i < n; ++i)
        points[i][k] = arguments[k][i];
    std::ranges::copy(function.values(partial, points), out);
  } else {
    for (int i = 0; i < n; ++i) {
      std::array<Interval, 3> box{};
      for (int k = 0; k < n_arguments; ++k)
        box[k] = Arithmetic<Number>::range(arguments[k][i]);
      const bool is_known =
          function.range && partial.empty() && std::ranges::all_of(box, &Interval::is_finite);
      out[i] = is_known ? function.range(box) : Interval::whole();
    }
  }
}

} // namespace pinncheck::inline expression
