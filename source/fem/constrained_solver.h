#pragma once

// Linear solves with the Jacobian of a discretisation: under its constraints, with its constant null space,
// and with an estimate of the algebraic error.

#include "fem/discretization.h"
#include "linear_algebra/linear_solver.h"

namespace pinncheck::fem {

/// The relative residual at which an iteration stops when the solution itself is wanted. It is about what a
/// factorisation leaves on a well-conditioned system.
constexpr double full_accuracy = 1e-11;

struct DiscreteSolution {
  DofVector x;
  /// For each component of the constant null space: the uniform source that had to be taken away.
  std::vector<double> compatibility_defects = {};
  /// An estimate of the error that solving left in `x`, as a `relative_norm` with its amplitudes. It nears 1
  /// for a matrix that is singular to rounding.
  double algebraic_error = 0;
  /// Those of the matrix-free solver, and else zero.
  int iterations = 0;
};

/// Collective. A free DoF of a component, on a largest cell: a pin on a tiny one would hold little.
Dof choose_pin(const Discretization& discretization, int component);

/// All methods are collective, and throw what `linear_algebra::LinearSolver` throws.
///
/// A component that is fixed only up to a constant makes the matrix A singular. So one of its DoFs is pinned
/// to zero, and its equation loses the uniform source s that makes the system solvable: with the load vector
/// m of a unit source, A x = b - s m. That source vanishes with refinement if the data are compatible.
class ConstrainedSolver {
public:
  /// `discretization` must outlive this object. The matrix is changed, in its copies too, if there are pins.
  ConstrainedSolver(const Discretization& discretization, Jacobian jacobian);

  /// The result has its constraints distributed with `Inhomogeneity::zero`. Its algebraic error is the size
  /// of one step of iterative refinement, which it includes.
  DiscreteSolution solve(const DofVector& right_side, double tolerance = full_accuracy);

  [[nodiscard]] const BlockScaling& scaling() const { return jacobian_.scaling; }
  [[nodiscard]] bool is_direct() const { return solver_.is_direct(); }

private:
  /// Takes multiples of the responses off `x`, so that it vanishes at the pins. Returns those multiples.
  std::vector<double> remove_incompatible_sources(DofVector& x) const;

  const Discretization& discretization_;
  /// One for each component of the constant null space.
  std::vector<Dof> pins_;
  /// With a spring at each pin. A solution that vanishes there does not feel them.
  Jacobian jacobian_;
  linear_algebra::LinearSolver solver_;
  /// For each of those components, the solution for its unit source.
  std::vector<DofVector> responses_;
};

} // namespace pinncheck::fem
