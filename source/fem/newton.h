#pragma once

#include "fem/constrained_solver.h"

namespace pinncheck::fem {

/// Newton's method found no solution. The message holds the history of the residual.
class NoConvergence : public ComputationError {
public:
  NoConvergence(const std::string& message, double reached)
      : ComputationError(message), load_factor(reached) {}

  /// The share of the data for which it did find one.
  double load_factor;
};

struct NewtonResult {
  /// `x` is the solution, with its essential conditions.
  ConstrainedSolver::Result solution;
  /// Holds the Jacobian at or near the solution.
  std::unique_ptr<ConstrainedSolver> solver;
};

/// Collective. Solves the problem's equations on a discretization, from `start`.
///
/// Steps are damped until the next Newton correction is shorter, a test that does not depend on the
/// units of the equations or of the fields. Where that stalls and `continuation` allows, the data are raised
/// step by step from those that `start` solves to the true ones.
NewtonResult solve_by_newton(const Discretization& discretization, const DofVector& start, bool continuation);

} // namespace pinncheck::fem
