#pragma once

#include "expression/arithmetic.h"
#include "numerics/interval.h"

namespace pinncheck::inline expression {

/// A comparison that the intervals do not decide gives [0, 1], and a choice on it the hull of both sides.
template <>
struct Arithmetic<Interval> {
  static Interval truth(bool surely, bool possibly) { return {surely ? 1.0 : 0.0, possibly ? 1.0 : 0.0}; }
  static Interval less(const Interval& a, const Interval& b) {
    return truth(a.upper < b.lower, a.lower < b.upper);
  }
  static Interval less_equal(const Interval& a, const Interval& b) {
    return truth(a.upper <= b.lower, a.lower <= b.upper);
  }
  static Interval equal(const Interval& a, const Interval& b) {
    return truth(a.upper <= b.lower && b.upper <= a.lower, a.lower <= b.upper && b.lower <= a.upper);
  }
  static Interval select(const Interval& test, const Interval& yes, const Interval& no) {
    if (!test.contains(0))
      return yes;
    return test.magnitude() == 0 ? no : hull(yes, no);
  }
  static Interval min(const Interval& a, const Interval& b) { return numerics::min(a, b); }
  static Interval max(const Interval& a, const Interval& b) { return numerics::max(a, b); }
  static Interval power(const Interval& base, const Interval& exponent) { return pow(base, exponent); }
};

} // namespace pinncheck::inline expression
