#include "numerics/interval.h"

#include <boost/numeric/interval.hpp>

#include <cmath>
#include <limits>

namespace pinncheck::inline numerics {
namespace {

namespace lib = boost::numeric::interval_lib;

constexpr double infinity = std::numeric_limits<double>::infinity();

/// At least `ulps` numbers below or above `x`.
double below(double x, int ulps = 1) {
  if (x == infinity)
    return std::numeric_limits<double>::max() / 2;
  return x - ulps * (std::abs(x) * 0x1.0000000000001p-52 + std::numeric_limits<double>::min());
}
double above(double x, int ulps = 1) {
  return -below(-x, ulps);
}

/// The sum, stepped down only if it was rounded up: exact sums, zero above all, stay exact.
double sum_below(double a, double b) {
  const double sum = a + b;
  const double part = sum - a;
  const double lost = (a - (sum - part)) + (b - part);
  return lost >= 0 ? sum : below(sum);
}

/// A product or quotient of `a` and `b`. It is exact for a factor 0 or 1, and never changes sign.
double scaled_below(double result, double a, double b) {
  if (a == 0 || b == 0)
    return 0;
  if (std::abs(b) == 1)
    return result;
  return (a > 0) == (b > 0) ? std::max(0.0, below(result)) : below(result);
}

/// Boost.Interval's rounding policy. The processor stays in round-to-nearest, which libm needs.
struct Outward {
  using unprotected_rounding = Outward; // NOLINT(readability-identifier-naming)
  template <class Number>
  static double conv_down(Number x) {
    return static_cast<double>(x);
  }
  template <class Number>
  static double conv_up(Number x) {
    return static_cast<double>(x);
  }
  static double add_down(double a, double b) { return sum_below(a, b); }
  static double add_up(double a, double b) { return -sum_below(-a, -b); }
  static double sub_down(double a, double b) { return add_down(a, -b); }
  static double sub_up(double a, double b) { return add_up(a, -b); }
  static double mul_down(double a, double b) { return std::abs(a) == 1 ? a * b : scaled_below(a * b, a, b); }
  static double mul_up(double a, double b) { return -mul_down(-a, b); }
  static double div_down(double a, double b) { return scaled_below(a / b, a, b); }
  static double div_up(double a, double b) { return -div_down(-a, b); }
  static double int_down(double a) { return std::floor(a); }
  static double int_up(double a) { return std::ceil(a); }
  static double cos_down(double a) { return std::max(-1.0, below(std::cos(a), library_ulps)); }
  static double cos_up(double a) { return std::min(1.0, above(std::cos(a), library_ulps)); }
};

using Boost = boost::numeric::interval<double, lib::policies<Outward, lib::checking_base<double>>>;

Boost in(const Interval& a) {
  return {a.lower, a.upper};
}
Interval out(const Boost& a) {
  return a.lower() <= a.upper() ? Interval(a.lower(), a.upper()) : Interval::whole();
}

/// A rising function of the C library that vanishes at zero, or stays above `least`.
Interval rising(double (*f)(double), const Interval& a, double least = -infinity) {
  if (!a.is_finite())
    return Interval::whole();
  const auto low = [&](double x) { return x == 0 && f(x) == 0 ? 0 : below(f(x), library_ulps); };
  const auto high = [&](double x) { return x == 0 && f(x) == 0 ? 0 : above(f(x), library_ulps); };
  return {std::max(least, low(a.lower)), high(a.upper)};
}

/// The whole line stands for "may be undefined", so nothing finite may come of it.
template <class Formula>
Interval of_finite(const Interval& a, const Interval& b, const Formula& formula) {
  return a.is_finite() && b.is_finite() ? out(formula(in(a), in(b))) : Interval::whole();
}

} // namespace

Interval Interval::whole() {
  return {-infinity, infinity};
}
bool Interval::is_finite() const {
  return std::isfinite(lower) && std::isfinite(upper);
}
double Interval::magnitude() const {
  return std::max(std::abs(lower), std::abs(upper));
}
double Interval::radius() const {
  return (*this - middle()).magnitude();
}

Interval operator+(const Interval& a, const Interval& b) {
  return of_finite(a, b, std::plus());
}
Interval operator-(const Interval& a, const Interval& b) {
  return of_finite(a, b, std::minus());
}
Interval operator*(const Interval& a, const Interval& b) {
  return of_finite(a, b, std::multiplies());
}
Interval operator/(const Interval& a, const Interval& b) {
  return b.contains(0) ? Interval::whole() : of_finite(a, b, std::divides());
}

Interval pi_interval() {
  return out(lib::pi<Boost>());
}

Interval hull(const Interval& a, const Interval& b) {
  return {std::min(a.lower, b.lower), std::max(a.upper, b.upper)};
}
Interval min(const Interval& a, const Interval& b) {
  return of_finite(a, b, [](const Boost& x, const Boost& y) { return min(x, y); });
}
Interval max(const Interval& a, const Interval& b) {
  return -min(-a, -b);
}
Interval abs(const Interval& a) {
  return a.is_finite() ? out(abs(in(a))) : Interval::whole();
}
Interval square(const Interval& a) {
  return a.is_finite() ? out(square(in(a))) : Interval::whole();
}
Interval sqrt(const Interval& a) {
  return a.lower < 0 ? Interval::whole() : rising(std::sqrt, a, 0);
}
Interval exp(const Interval& a) {
  return rising(std::exp, a, 0);
}
Interval log(const Interval& a) {
  return a.lower <= 0 ? Interval::whole() : rising(std::log, a);
}
Interval sinh(const Interval& a) {
  return rising(std::sinh, a);
}
Interval cosh(const Interval& a) {
  return rising(std::cosh, abs(a), 1);
}
Interval tanh(const Interval& a) {
  return rising(std::tanh, a, -1);
}
Interval atan(const Interval& a) {
  return rising(std::atan, a);
}
Interval erf(const Interval& a) {
  return rising(std::erf, a, -1);
}
Interval tan(const Interval& a) {
  return sin(a) / cos(a);
}
Interval sin(const Interval& a) {
  return cos(a - out(lib::pi_half<Boost>()));
}

Interval cos(const Interval& a) {
  if (!a.is_finite())
    return Interval::whole();
  return a.magnitude() > 1e12 ? Interval(-1, 1) : out(cos(in(a)));
}

Interval pow(const Interval& base, const Interval& exponent) {
  if (!base.is_finite() || !exponent.is_finite())
    return Interval::whole();
  const double n = exponent.lower;
  if (n == exponent.upper && n == std::floor(n) && std::abs(n) < 1e6) {
    if (n == 0)
      return 1.0;
    const Interval positive = out(pow(in(base), static_cast<int>(std::abs(n))));
    return n > 0 ? positive : 1.0 / positive;
  }
  if (base.lower == 0 && exponent.lower > 0)
    return {0, base.upper == 0 ? 0 : exp(exponent * log(Interval(base.upper))).upper};
  return exp(exponent * log(base));
}

Interval atan2(const Interval& y, const Interval& x) {
  if (!x.is_finite() || !y.is_finite())
    return Interval::whole();
  const Interval half_pi = out(lib::pi_half<Boost>());
  if (x.lower > 0)
    return atan(y / x);
  if (!y.contains(0))
    return (y.lower > 0 ? half_pi : -half_pi) - atan(x / y);
  return {-2 * half_pi.upper, 2 * half_pi.upper};
}

} // namespace pinncheck::inline numerics
