#pragma once

/// Lower bounds c0(x) on the slope ds/du of a nonlinear term s(x, u). With one, the mean value theorem gives
///   (s(u1) - s(u2)) (u1 - u2) >= c0 (u1 - u2)^2.

#include "numerics/interval.h"
#include "problem/problem.h"

namespace pinncheck::proof {

/// One that holds for all u, if s is seen to be continuous in u and its form shows one.
std::optional<Expr> global_slope_bound(const problem::Problem& problem, Expr source);

/// One that holds while u stays within `values`. Throws Unproven unless s is proven to be Lipschitz in u
/// there.
Expr slope_bound_on(const problem::Problem& problem, Expr source, const Interval& values);

} // namespace pinncheck::proof
