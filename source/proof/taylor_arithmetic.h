#pragma once

#include "expression/interval_arithmetic.h"
#include "proof/taylor_model.h"

/// The operations of an expression, on Taylor models.
namespace pinncheck {

inline TaylorModel composed(Elementary::Kind kind, const TaylorModel& x, double exponent = 0) {
  return compose({kind, exponent}, x, 0)[0];
}

inline TaylorModel operator/(const TaylorModel& a, const TaylorModel& b) {
  return a * composed(Elementary::Kind::power, b, -1);
}
inline TaylorModel exp(const TaylorModel& x) {
  return composed(Elementary::Kind::exp, x);
}
inline TaylorModel log(const TaylorModel& x) {
  return composed(Elementary::Kind::log, x);
}
inline TaylorModel sin(const TaylorModel& x) {
  return composed(Elementary::Kind::sin, x);
}
inline TaylorModel cos(const TaylorModel& x) {
  return composed(Elementary::Kind::cos, x);
}
inline TaylorModel tan(const TaylorModel& x) {
  return sin(x) / cos(x);
}
inline TaylorModel tanh(const TaylorModel& x) {
  return composed(Elementary::Kind::tanh, x);
}
inline TaylorModel atan(const TaylorModel& x) {
  return composed(Elementary::Kind::atan, x);
}
inline TaylorModel sqrt(const TaylorModel& x) {
  return composed(Elementary::Kind::power, x, 0.5);
}
inline TaylorModel sinh(const TaylorModel& x) {
  return 0.5 * (exp(x) - exp(-x));
}
inline TaylorModel cosh(const TaylorModel& x) {
  return 0.5 * (exp(x) + exp(-x));
}

inline TaylorModel abs(const TaylorModel& x) {
  const Interval range = x.range();
  // Where the other sign barely occurs, as with a kink on the rim, the model keeps its shape.
  const double overshoot = std::max(0.0, std::min(-range.lower, range.upper));
  if (!(overshoot <= range.magnitude() / 4) || !range.is_finite())
    return abs(range);
  return (range.middle() >= 0 ? x : -x) + Interval(0, 2 * overshoot);
}

inline TaylorModel atan2(const TaylorModel& y, const TaylorModel& x) {
  if (x.range().lower > 0)
    return atan(y / x);
  if (const Interval height = y.range(); !height.contains(0))
    return TaylorModel(std::copysign(0.5, height.lower) * pi_interval()) - atan(x / y);
  return atan2(y.range(), x.range());
}

template <>
struct Arithmetic<TaylorModel> {
  using Ranges = Arithmetic<Interval>;
  static TaylorModel less(const TaylorModel& a, const TaylorModel& b) {
    return Ranges::less((a - b).range(), 0.0);
  }
  static TaylorModel less_equal(const TaylorModel& a, const TaylorModel& b) {
    return Ranges::less_equal((a - b).range(), 0.0);
  }
  static TaylorModel equal(const TaylorModel& a, const TaylorModel& b) {
    return Ranges::equal((a - b).range(), 0.0);
  }
  static TaylorModel select(const TaylorModel& test, const TaylorModel& yes, const TaylorModel& no) {
    return test.is(0) ? no : test.range().contains(0) ? hull(yes, no) : yes;
  }
  static TaylorModel min(const TaylorModel& a, const TaylorModel& b) { return 0.5 * (a + b - abs(a - b)); }
  static TaylorModel max(const TaylorModel& a, const TaylorModel& b) { return 0.5 * (a + b + abs(a - b)); }
  static TaylorModel power(const TaylorModel& base, const TaylorModel& exponent) {
    if (exponent.is(2))
      return base * base;
    return exponent.is(exponent.coefficients[0])
               ? composed(Elementary::Kind::power, base, exponent.coefficients[0])
               : exp(exponent * log(base));
  }
};

} // namespace pinncheck
