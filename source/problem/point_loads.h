#pragma once

#include "expression/calculus.h"
#include "problem/problem.h"

namespace pinncheck::problem {

/// Moves the terms that hold `factors` from the residual of `equation` into its `point_loads`, and adds their
/// places to `points`. Throws an InputError unless each is a multiple of the Dirac measure at one point.
void separate_point_loads(const std::vector<DiracFactor>& factors, int dim, Equation& equation,
                          std::vector<Point>& points);

/// The strength of the load at one of those points, in an expression that is linear in them.
inline Expr strength_in(Expr loads, int point) {
  return derivative(loads, Expr(Symbol{Symbol::Kind::parameter, point}));
}

/// `expression` without its loads.
Expr without_point_loads(Expr expression);

} // namespace pinncheck::problem
