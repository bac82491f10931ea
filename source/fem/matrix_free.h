#pragma once

// The solver for large symmetric problems in 3D, where a matrix of high degree would not fit in the memory.

#include "fem/constrained_solver.h"

namespace pinncheck::fem {

/// Conjugate gradients on a CellOperator. The preconditioner is a cycle of two-level p-multigrid: it smooths
/// with Chebyshev's iteration, and corrects in the space of degree 1 or 2 on the same cells, whose matrix is
/// assembled and goes to `linear_algebra::LinearSolver`. All methods but `suits` are collective.
class MatrixFreeSolver {
public:
  /// Whether a problem is of a kind that may be solved so, if it turns out symmetric and definite.
  static bool suits(const forms::VariationalProblem& problem);

  /// Null if the problem or the space does not suit, or if a factorisation would be faster. `discretization`
  /// must use Gauss quadrature on `triangulation`, and must outlive the result.
  static std::unique_ptr<MatrixFreeSolver> create(const Discretization& discretization,
                                                  const Triangulation& triangulation);

  virtual ~MatrixFreeSolver() = default;

  /// As `ConstrainedSolver::solve`, but it gives nothing if the iteration does not converge.
  virtual std::optional<DiscreteSolution> solve(const DofVector& right_side, double tolerance) = 0;

  /// That of the coarse matrix, whose gains serve for the fine space too.
  [[nodiscard]] virtual const BlockScaling& scaling() const = 0;
};

} // namespace pinncheck::fem
