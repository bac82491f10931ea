#pragma once

// The solver for large problems in 3D, where a matrix of high degree would not fit in the memory.

#include "fem/constrained_solver.h"

namespace pinncheck::fem {

/// Conjugate gradients or GMRES on a CellOperator. The preconditioner is a cycle of two-level p-multigrid: it
/// smooths with Chebyshev's iteration, and corrects in the space of degree 1 or 2 on the same cells, whose
/// matrix is assembled and goes to `linear_algebra::LinearSolver`. At a saddle point, that cycle stands for
/// the primal block, and a mass matrix for the Schur complement. All methods but `suits` are collective.
class MatrixFreeSolver {
public:
  /// Whether a problem is of a kind that may be solved so.
  static bool suits(const forms::VariationalProblem& problem);
  /// For the Jacobian at `u`. Null if the problem or the space does not suit, if a cell is upwinded, or if a
  /// factorisation would be faster. `discretization` must outlive the result.
  static std::unique_ptr<MatrixFreeSolver> create(const Discretization& discretization, const DofVector& u);
  virtual ~MatrixFreeSolver() = default;

  /// The Jacobian times a vector that need not meet the constraints.
  virtual DofVector times(const DofVector& direction) = 0;
  /// As `ConstrainedSolver::solve`, but it gives nothing if the iteration does not converge.
  virtual std::optional<DiscreteSolution> solve(const DofVector& right_side, double tolerance) = 0;
  [[nodiscard]] virtual const BlockScaling& scaling() const = 0;
};

} // namespace pinncheck::fem
