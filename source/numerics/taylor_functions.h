#pragma once

#include "numerics/taylor_model.h"

#include <algorithm>
#include <cmath>

/// Division and the functions of <cmath>, on Taylor models. Where the argument may leave a function's domain,
/// the result is the whole line. Roots are the exception: see `taylor_series`.
namespace pinncheck::inline numerics {

/// A model of f(x), for the function of this kind. `exponent` is that of a power.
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
inline TaylorModel erf(const TaylorModel& x) {
  return composed(Elementary::Kind::erf, x);
}
/// A model of sqrt(max(x, 0)), unless x is surely negative.
inline TaylorModel sqrt(const TaylorModel& x) {
  return composed(Elementary::Kind::power, x, 0.5);
}
inline TaylorModel sinh(const TaylorModel& x) {
  return 0.5 * (exp(x) - exp(-x));
}
inline TaylorModel cosh(const TaylorModel& x) {
  return 0.5 * (exp(x) + exp(-x));
}

/// |x| = x + 2 max(-x, 0) = -x + 2 max(x, 0). If x crosses zero by at most d, then |x| therefore lies in
/// x + [0, 2 d] or in -x + [0, 2 d]. That keeps the polynomial where a kink lies on the boundary of a cell.
inline TaylorModel abs(const TaylorModel& x) {
  // Steers only. Up to here the remainder grows by at most half the radius of the plain range of |x|.
  constexpr double max_relative_crossing = 0.25;
  const Interval range = x.range();
  const double crossing = std::max(0.0, std::min(-range.lower, range.upper));
  if (!range.is_finite() || crossing > max_relative_crossing * range.magnitude())
    return abs(range);
  const bool is_mostly_positive = range.upper >= -range.lower;
  return (is_mostly_positive ? x : -x) + Interval(0, 2 * crossing);
}

/// The angle is atan(y / x) in the right half plane, pi / 2 - atan(x / y) in the upper one, and
/// -pi / 2 - atan(x / y) in the lower one. Elsewhere it may jump, and only its range is kept.
inline TaylorModel atan2(const TaylorModel& y, const TaylorModel& x) {
  const Interval x_range = x.range();
  if (x_range.lower > 0)
    return atan(y / x);
  const Interval y_range = y.range();
  if (!y_range.contains(0))
    return TaylorModel(std::copysign(0.5, y_range.lower) * pi_interval()) - atan(x / y);
  return atan2(y_range, x_range);
}

} // namespace pinncheck::inline numerics
