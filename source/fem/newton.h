#pragma once

// Newton's method with damping and continuation. A linear problem takes a single step of it.

#include "fem/jacobian_solver.h"

namespace pinncheck::fem {

/// Newton's method found no solution. The message holds the history of the residual.
class NoConvergence : public ComputationError {
public:
  NoConvergence(const std::string& message, double reached_load_factor)
      : ComputationError(message), load_factor(reached_load_factor) {}

  /// The largest one, in [0, 1), for which it did find a solution.
  double load_factor;
};

struct NewtonResult {
  /// Its vector has the Dirichlet values.
  DiscreteSolution solution;
  /// It holds the Jacobian at or near the solution.
  std::unique_ptr<JacobianSolver> solver;
};

enum class Continuation { allowed, forbidden };

/// Collective. Solves F(u) = 0 for the form of a discretisation's problem, from a `start` u0 that need not
/// meet the constraints.
///
/// A step is damped until the next correction, taken with the same Jacobian, is shorter. That is Deuflhard's
/// natural monotonicity test, and does not depend on the units of the equations. If it stalls, continuation
/// raises a load factor t from 0 to 1 in
///
///   F(u) = (1 - t) F(u0),   with the Dirichlet values (1 - t) u0 + t g,
///
/// which u0 solves for t = 0. Messages call t the part of the data.
///
/// Throws NoConvergence, and what ConstrainedSolver throws. If the form is not finite at the start, it throws
/// an InputError for a linear problem.
NewtonResult solve_by_newton(const Discretization& discretization, const DofVector& start,
                             Continuation continuation);

} // namespace pinncheck::fem
