#pragma once

// All sign changes of a function of one variable, by bisection with interval arithmetic.

#include "expression/expr.h"
#include "numerics/interval.h"

#include <optional>

namespace pinncheck::problem {

/// The symbol that stands for the variable. It borrows a component of the normal, which no step function
/// uses.
inline Expr scalar_variable() {
  return normal(0);
}

struct SignChanges {
  /// Narrow intervals, in rising order. Each may hold a root, a pole or a jump, or several that could not be
  /// told apart. Between them the function is proven to keep its sign, or to be zero throughout.
  std::vector<Interval> clusters;
  /// False if the function seems undefined on some stretch. That was not searched, and nothing is proven of
  /// it.
  bool is_complete = true;
};

/// Where in `range` a function of `scalar_variable()` may change its sign. Nothing if `range` is not finite,
/// or if bisection does not isolate those places.
std::optional<SignChanges> find_sign_changes(Expr function, const Interval& range);

} // namespace pinncheck::problem
