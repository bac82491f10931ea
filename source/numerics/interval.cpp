#include "numerics/interval.h"

#include <boost/numeric/interval.hpp>

#include <cmath>
#include <limits>

// Boost.Interval chooses which ends of the arguments to combine. This file supplies the rounding. The
// processor stays in round-to-nearest, which the C library needs, and each result is stepped outward instead.
namespace pinncheck::inline numerics {
namespace {

namespace interval_lib = boost::numeric::interval_lib;

constexpr double infinity = std::numeric_limits<double>::infinity();

/// A number that is at most x - ulps * ulp(x), where ulp(x) is the distance from |x| to the next double.
///
/// ulp(x) <= 2^-52 |x| for a normal x, and ulp(x) is below the smallest normal number otherwise. Rounding is
/// monotone and ulps * ulp(x) is a double, so the computed step is at least that. If x - ulps * ulp(x) is a
/// double too, monotony gives the claim. If it is not, it lies beyond a power of two that |x| is just below.
/// Then ulps > 1 and 2^-52 |x| is nearly 2 ulp(x), which leaves more than the ulp(x) that rounding can take.
double below(double x, int ulps = 1) {
  // An overflow: the exact result is within a few ulps of the largest double, or beyond it.
  if (x == infinity)
    return std::numeric_limits<double>::max() / 2;
  constexpr double relative_ulp = 0x1.0000000000001p-52;
  return x - ulps * (std::abs(x) * relative_ulp + std::numeric_limits<double>::min());
}
double above(double x, int ulps = 1) {
  return -below(-x, ulps);
}

/// A lower bound on a + b. An exact sum stays exact, so that 1 - 1 >= 0 can be proven.
///
/// Knuth's TwoSum gives the rounding error without error: a + b = sum + error. After an overflow the error is
/// NaN, and the sum is stepped down.
double sum_below(double a, double b) {
  const double sum = a + b;
  const double b_in_sum = sum - a;
  const double error = (a - (sum - b_in_sum)) + (b - b_in_sum);
  return error >= 0 ? sum : below(sum);
}

/// A lower bound on a * b or a / b, given its rounded value, which is off by at most half an ulp. The bound
/// is exact for a factor 0 and for b = 1 or -1, and is not negative if the exact result is not.
double product_below(double rounded, double a, double b) {
  if (a == 0 || b == 0)
    return 0;
  if (std::abs(b) == 1)
    return rounded;
  const bool is_positive = (a > 0) == (b > 0);
  return is_positive ? std::max(0.0, below(rounded)) : below(rounded);
}

/// The rounding policy, with the names that Boost.Interval asks for. Each upper bound is the negative of a
/// lower bound on the negative.
struct OutwardRounding {
  using unprotected_rounding = OutwardRounding; // NOLINT(readability-identifier-naming)
  // Only doubles and small integers are converted, which is exact.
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
  static double mul_down(double a, double b) { return std::abs(a) == 1 ? a * b : product_below(a * b, a, b); }
  static double mul_up(double a, double b) { return -mul_down(-a, b); }
  static double div_down(double a, double b) { return product_below(a / b, a, b); }
  static double div_up(double a, double b) { return -div_down(-a, b); }
  static double int_down(double a) { return std::floor(a); }
  static double int_up(double a) { return std::ceil(a); }
  static double cos_down(double a) { return std::max(-1.0, below(std::cos(a), library_ulps)); }
  static double cos_up(double a) { return std::min(1.0, above(std::cos(a), library_ulps)); }
};

using BoostInterval =
    boost::numeric::interval<double,
                             interval_lib::policies<OutwardRounding, interval_lib::checking_base<double>>>;

BoostInterval to_boost(const Interval& a) {
  return {a.lower, a.upper};
}
/// Boost's empty interval, whose ends are NaN, becomes the whole line.
Interval from_boost(const BoostInterval& a) {
  return a.lower() <= a.upper() ? Interval(a.lower(), a.upper()) : Interval::whole();
}

/// operation(a, b) by Boost, or the whole line if an argument is not finite.
template <class Operation>
Interval if_both_finite(const Interval& a, const Interval& b, const Operation& operation) {
  if (!a.is_finite() || !b.is_finite())
    return Interval::whole();
  return from_boost(operation(to_boost(a), to_boost(b)));
}

/// The range of a function `f` of the C library that increases on `a`, and is never below `infimum`. The ends
/// of `a` give it. The functions used here return zero at zero only where that is exact, so it is kept.
Interval increasing_range(double (*f)(double), const Interval& a, double infimum = -infinity) {
  if (!a.is_finite())
    return Interval::whole();
  const auto lower_bound = [&](double x) { return x == 0 && f(x) == 0 ? 0 : below(f(x), library_ulps); };
  const auto upper_bound = [&](double x) { return x == 0 && f(x) == 0 ? 0 : above(f(x), library_ulps); };
  return {std::max(infimum, lower_bound(a.lower)), upper_bound(a.upper)};
}

Interval half_pi() {
  return from_boost(interval_lib::pi_half<BoostInterval>());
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
  return if_both_finite(a, b, std::plus());
}
Interval operator-(const Interval& a, const Interval& b) {
  return if_both_finite(a, b, std::minus());
}
Interval operator*(const Interval& a, const Interval& b) {
  return if_both_finite(a, b, std::multiplies());
}
Interval operator/(const Interval& a, const Interval& b) {
  return b.contains(0) ? Interval::whole() : if_both_finite(a, b, std::divides());
}

Interval pi_interval() {
  return from_boost(interval_lib::pi<BoostInterval>());
}

Interval hull(const Interval& a, const Interval& b) {
  return {std::min(a.lower, b.lower), std::max(a.upper, b.upper)};
}
Interval min(const Interval& a, const Interval& b) {
  return if_both_finite(a, b, [](const BoostInterval& x, const BoostInterval& y) { return min(x, y); });
}
Interval max(const Interval& a, const Interval& b) {
  return -min(-a, -b);
}
Interval abs(const Interval& a) {
  return a.is_finite() ? from_boost(abs(to_boost(a))) : Interval::whole();
}
Interval square(const Interval& a) {
  return a.is_finite() ? from_boost(square(to_boost(a))) : Interval::whole();
}
Interval sqrt(const Interval& a) {
  return a.lower < 0 ? Interval::whole() : increasing_range(std::sqrt, a, 0);
}
Interval exp(const Interval& a) {
  return increasing_range(std::exp, a, 0);
}
Interval log(const Interval& a) {
  return a.lower <= 0 ? Interval::whole() : increasing_range(std::log, a);
}
Interval sinh(const Interval& a) {
  return increasing_range(std::sinh, a);
}
Interval cosh(const Interval& a) {
  return increasing_range(std::cosh, abs(a), 1);
}
Interval tanh(const Interval& a) {
  return increasing_range(std::tanh, a, -1);
}
Interval atan(const Interval& a) {
  return increasing_range(std::atan, a);
}
Interval erf(const Interval& a) {
  return increasing_range(std::erf, a, -1);
}
Interval tan(const Interval& a) {
  return sin(a) / cos(a);
}
Interval sin(const Interval& a) {
  return cos(a - half_pi());
}

// Boost subtracts n times an enclosure of 2 pi, with an n that leaves the exact lower end at or above zero.
// It then takes the cosine to fall from the computed lower end. But the product is rounded and stepped
// outward, by a little over 2^-51 of its size in all. That can put the end at -d, with
//   d <= 2^-50 (|a| + 2 pi),
// and so hide up to 1 - cos(d) <= d^2 / 2 of the peak at zero. No trough is hidden: Boost reaches one by
// subtracting pi from an end that is proven to be above pi.
//
// For |a| <= 2^22, d^2 / 2 < 2^-56. Just below 1 an ulp is 2^-53, and `above` steps by twice that for each of
// the library's ulps, so it still reaches 1. Beyond 2^22, (2^-50 |a|)^2 >= d^2 / 2 is added.
Interval cos(const Interval& a) {
  // Steers only. Boost subtracts a multiple of an enclosure of 2 pi, which here leaves three digits.
  constexpr double largest_reduced_argument = 1e12;
  if (!a.is_finite())
    return Interval::whole();
  if (a.magnitude() > largest_reduced_argument)
    return {-1, 1};
  const Interval range = from_boost(cos(to_boost(a)));
  if (a.magnitude() <= 0x1p22)
    return range;
  const Interval hidden_peak = square(Interval(0x1p-50 * a.magnitude()));
  return {range.lower, std::min(1.0, (range.upper + hidden_peak).upper)};
}

Interval pow(const Interval& base, const Interval& exponent) {
  // Steers only: the exponent must fit an int. Larger ones go through the logarithm.
  constexpr double integer_exponent_limit = 1e6;
  if (!base.is_finite() || !exponent.is_finite())
    return Interval::whole();
  const double n = exponent.lower;
  if (n == exponent.upper && n == std::floor(n) && std::abs(n) < integer_exponent_limit) {
    if (n == 0)
      return 1.0;
    const Interval positive_power = from_boost(pow(to_boost(base), static_cast<int>(std::abs(n))));
    return n > 0 ? positive_power : 1.0 / positive_power;
  }
  // With a positive exponent the power increases with the base, from 0 at 0, where the logarithm fails.
  if (base.lower == 0 && exponent.lower > 0)
    return {0, base.upper == 0 ? 0 : exp(exponent * log(Interval(base.upper))).upper};
  return exp(exponent * log(base));
}

// The angle is atan(y / x) in the right half plane, pi / 2 - atan(x / y) in the upper one, and
// -pi / 2 - atan(x / y) in the lower one.
Interval atan2(const Interval& y, const Interval& x) {
  if (!x.is_finite() || !y.is_finite())
    return Interval::whole();
  if (x.lower > 0)
    return atan(y / x);
  if (!y.contains(0))
    return (y.lower > 0 ? half_pi() : -half_pi()) - atan(x / y);
  return hull(-pi_interval(), pi_interval());
}

} // namespace pinncheck::inline numerics
