#pragma once

#include "expression/interval_arithmetic.h"
#include "numerics/taylor_functions.h"

/// The operations of an expression, on Taylor models.
namespace pinncheck::inline expression {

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

} // namespace pinncheck::inline expression
