#pragma once

#include "expression/arithmetic.h"
#include "numerics/interval.h"

/// Lets a `Tape` run on intervals, and so enclose an expression over ranges of its symbols.
namespace pinncheck::inline expression {

/// A comparison gives 1 if it holds for all values of its arguments, 0 if it holds for none, and [0, 1] if it
/// is undecided. A choice on an undecided test gives the hull of both branches.
template <>
struct Arithmetic<Interval> {
  static Interval less(const Interval& a, const Interval& b) {
    return outcomes(a.upper < b.lower, a.lower < b.upper);
  }
  static Interval less_equal(const Interval& a, const Interval& b) {
    return outcomes(a.upper <= b.lower, a.lower <= b.upper);
  }
  static Interval equal(const Interval& a, const Interval& b) {
    const bool are_one_point = a.upper <= b.lower && b.upper <= a.lower;
    const bool overlap = a.lower <= b.upper && b.lower <= a.upper;
    return outcomes(are_one_point, overlap);
  }
  static Interval select(const Interval& test, const Interval& yes, const Interval& no) {
    if (!test.contains(0))
      return yes;
    return test.magnitude() == 0 ? no : hull(yes, no);
  }
  static Interval min(const Interval& a, const Interval& b) { return numerics::min(a, b); }
  static Interval max(const Interval& a, const Interval& b) { return numerics::max(a, b); }
  static Interval power(const Interval& base, const Interval& exponent) { return pow(base, exponent); }
  static Interval range(const Interval& a) { return a; }

private:
  static Interval outcomes(bool always_holds, bool may_hold) {
    return {always_holds ? 1.0 : 0.0, may_hold ? 1.0 : 0.0};
  }
};

} // namespace pinncheck::inline expression
