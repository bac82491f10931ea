#pragma once

#include "support/containers.h"

/// Interval arithmetic: the basis of every proven bound.
///
/// All derivations in this project assume IEEE 754 doubles that round to nearest and underflow gradually, and
/// a compiler that neither reorders nor fuses operations.
namespace pinncheck::inline numerics {

/// The closed set [lower, upper] of real numbers. The result of an operation holds the exact result for every
/// choice of arguments from their intervals, rounding included.
///
/// An interval that is not finite means "unbounded or undefined". An operation gives the whole line where an
/// argument may leave its domain, and also where an argument is not finite. So even sin(1 / [-1, 1]) is the
/// whole line, and a finite result proves that the formula is defined. Nothing here throws.
struct Interval {
  double lower = 0;
  double upper = 0;

  Interval() = default;
  /// The double `value` itself: Interval(0.1) does not hold one tenth.
  Interval(double value) : lower(value), upper(value) {}
  Interval(double from, double to) : lower(from), upper(to) {}

  /// The whole line.
  static Interval whole();
  [[nodiscard]] bool is_finite() const;
  [[nodiscard]] bool contains(double value) const { return lower <= value && value <= upper; }
  /// The midpoint, rounded. NaN for the whole line.
  [[nodiscard]] double middle() const { return lower / 2 + upper / 2; }
  /// The largest absolute value.
  [[nodiscard]] double magnitude() const;
  /// An upper bound on the distance from `middle()`, as that is rounded, to either end.
  [[nodiscard]] double radius() const;
};

/// ASSUMED: the C library's sqrt, exp, log, cos, sinh, cosh, tanh, atan and erf are off by at most this many
/// units in the last place of their result. That is twice the largest error that the manual of glibc lists
/// for them, which comes from tests and not from a proof.
constexpr int library_ulps = 4;

Interval operator+(const Interval& a, const Interval& b);
Interval operator-(const Interval& a, const Interval& b);
Interval operator*(const Interval& a, const Interval& b);
Interval operator/(const Interval& a, const Interval& b);
inline Interval operator-(const Interval& a) {
  return {-a.upper, -a.lower};
}

/// The two doubles next to pi.
Interval pi_interval();

/// The smallest interval that holds both.
Interval hull(const Interval& a, const Interval& b);
Interval min(const Interval& a, const Interval& b);
Interval max(const Interval& a, const Interval& b);
Interval abs(const Interval& a);
/// Narrower than a * a if `a` holds zero: it is never negative.
Interval square(const Interval& a);
Interval sqrt(const Interval& a);
/// The base may be negative only if the exponent is a single integer.
Interval pow(const Interval& base, const Interval& exponent);
Interval exp(const Interval& a);
Interval log(const Interval& a);
Interval sin(const Interval& a);
Interval cos(const Interval& a);
Interval tan(const Interval& a);
Interval sinh(const Interval& a);
Interval cosh(const Interval& a);
Interval tanh(const Interval& a);
Interval atan(const Interval& a);
/// All of [-pi, pi] if (x, y) may lie at the origin or on the negative x axis, where the angle jumps.
Interval atan2(const Interval& y, const Interval& x);
Interval erf(const Interval& a);

} // namespace pinncheck::inline numerics
