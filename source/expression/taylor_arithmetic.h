#pragma once

#include "expression/interval_arithmetic.h"
#include "numerics/taylor_functions.h"

/// Lets `apply` and a `Tape` run on Taylor models.
namespace pinncheck::inline expression {

/// A comparison is decided by the range of a - b, in which the polynomials cancel. It gives exactly 0 or 1,
/// with no remainder, or else the model of [0, 1]. A choice on an undecided test gives the hull of both
/// branches.
template <>
struct Arithmetic<TaylorModel> {
  static TaylorModel less(const TaylorModel& a, const TaylorModel& b) {
    return Arithmetic<Interval>::less((a - b).range(), 0.0);
  }
  static TaylorModel less_equal(const TaylorModel& a, const TaylorModel& b) {
    return Arithmetic<Interval>::less_equal((a - b).range(), 0.0);
  }
  static TaylorModel equal(const TaylorModel& a, const TaylorModel& b) {
    return Arithmetic<Interval>::equal((a - b).range(), 0.0);
  }
  static TaylorModel select(const TaylorModel& test, const TaylorModel& yes, const TaylorModel& no) {
    if (test.is(0))
      return no;
    return test.range().contains(0) ? hull(yes, no) : yes;
  }
  static Interval range(const TaylorModel& a) { return a.range(); }
  static TaylorModel min(const TaylorModel& a, const TaylorModel& b) { return 0.5 * (a + b - abs(a - b)); }
  static TaylorModel max(const TaylorModel& a, const TaylorModel& b) { return 0.5 * (a + b + abs(a - b)); }
  /// Unless the exponent is an exact constant, the base must be positive, or the result is the whole line.
  static TaylorModel power(const TaylorModel& base, const TaylorModel& exponent) {
    if (exponent.is(2))
      return base * base;
    const double constant = exponent.coefficients[0];
    if (exponent.is(constant))
      return composed(Elementary::Kind::power, base, constant);
    return exp(exponent * log(base));
  }
};

} // namespace pinncheck::inline expression
