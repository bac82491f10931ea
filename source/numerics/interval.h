#pragma once

#include "support/containers.h"

namespace pinncheck::inline numerics {

/// A closed set of real numbers. Every operation's result holds all exact results over its arguments.
/// Where an argument may leave the function's domain, the result is the whole line.
///
/// Basic operations are rounded outward. The C library's functions are widened by `library_ulps`.
struct Interval {
  double lower = 0;
  double upper = 0;

  Interval() = default;
  Interval(double value) : lower(value), upper(value) {}
  Interval(double from, double to) : lower(from), upper(to) {}

  static Interval whole();
  [[nodiscard]] bool is_finite() const;
  [[nodiscard]] bool contains(double value) const { return lower <= value && value <= upper; }
  [[nodiscard]] double middle() const { return lower / 2 + upper / 2; }
  /// The largest absolute value.
  [[nodiscard]] double magnitude() const;
  /// At least the distance from `middle()` to either end.
  [[nodiscard]] double radius() const;
};

/// glibc documents errors of at most 2 units in the last place for the functions used here.
constexpr int library_ulps = 4;

Interval operator+(const Interval& a, const Interval& b);
Interval operator-(const Interval& a, const Interval& b);
Interval operator*(const Interval& a, const Interval& b);
Interval operator/(const Interval& a, const Interval& b);
inline Interval operator-(const Interval& a) {
  return {-a.upper, -a.lower};
}

Interval pi_interval();

Interval hull(const Interval& a, const Interval& b);
Interval min(const Interval& a, const Interval& b);
Interval max(const Interval& a, const Interval& b);
Interval abs(const Interval& a);
Interval square(const Interval& a);
Interval sqrt(const Interval& a);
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
Interval atan2(const Interval& y, const Interval& x);
Interval erf(const Interval& a);

} // namespace pinncheck::inline numerics
