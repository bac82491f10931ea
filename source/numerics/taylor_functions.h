#pragma once

#include "numerics/taylor_model.h"

#include <algorithm>
#include <cmath>

/// Division and the elementary functions, on Taylor models.
namespace pinncheck::inline numerics {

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

} // namespace pinncheck::inline numerics
