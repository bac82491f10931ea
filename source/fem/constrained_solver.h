#pragma once

#include "fem/discretization.h"
#include "fem/linear_solver.h"

namespace pinncheck::fem {

/// Solves with a Jacobian of a discretization, whose floating components make it singular. All methods are
/// collective.
///
/// For each floating component one unknown is held at zero, and its equation gets the uniform source that
/// makes the system solvable. That source vanishes with refinement if the data are compatible.
class ConstrainedSolver {
public:
  ConstrainedSolver(const Discretization& discretization, Matrix matrix);

  struct Result {
    /// It meets the constraints, without their constants.
    DofVector x;
    /// For each floating component: the source that had to be taken away.
    std::vector<double> compatibility_defects;
    /// The size of a step of iterative refinement, relative to each block's amplitude. It nears 1 for a
    /// matrix that is singular to rounding.
    double algebraic_error = 0;
    /// Of a solver without a matrix.
    int iterations = 0;
  };
  Result solve(const DofVector& right, double tolerance = 1e-11);

  /// Takes the noise out of `result` by defect correction. `residual` must be affine, with the matrix as its
  /// derivative. Integrated from the weak form, it is far more accurate than a product with the matrix: on a
  /// flat cell, rounding in the entries for the short direction swamps those for the long one.
  void correct(Result& result, const std::function<DofVector(const DofVector&)>& residual);

  /// Those of the blocks of `x`; see `amplitudes_of`.
  [[nodiscard]] std::vector<double> amplitudes(const DofVector& x) const;

  [[nodiscard]] const Scaling& scaling() const { return matrix_.scaling; }
  [[nodiscard]] bool is_direct() const { return solver_->is_direct(); }

private:
  [[nodiscard]] double entry(const DofVector& x, Dof dof) const;

  const Discretization& discretization_;
  Matrix matrix_;
  std::unique_ptr<LinearSolver> solver_;
  std::vector<Dof> pins_;
  /// For each floating component: the solution for its uniform source.
  std::vector<DofVector> responses_;
};

} // namespace pinncheck::fem
