#pragma once

#include "fem/constrained_solver.h"

namespace pinncheck::fem {

/// Solves a large symmetric linear problem in 3D without its matrix, by conjugate gradients. Their
/// preconditioner smooths with Chebyshev's iteration, and corrects in a space of degree 1 or 2, whose matrix
/// gets algebraic multigrid. All methods are collective.
class MatrixFreeSolver {
public:
  /// Whether the problem is of a kind that may be solved so, if it turns out symmetric and definite.
  static bool suits(const forms::Formulation& formulation);

  MatrixFreeSolver(const Discretization& discretization, const Triangulation& triangulation,
                   const WeakForm& form);
  ~MatrixFreeSolver();
  MatrixFreeSolver(const MatrixFreeSolver&) = delete;
  MatrixFreeSolver& operator=(const MatrixFreeSolver&) = delete;

  /// False if the problem or the space does not suit.
  [[nodiscard]] bool is_ready() const { return data_ != nullptr; }

  /// See `Scaling`. The solver must be ready.
  [[nodiscard]] const Table& gains() const;

  /// Nothing if the iteration does not converge.
  std::optional<ConstrainedSolver::Result> solve(const DofVector& right, double tolerance);

private:
  struct Data;
  std::unique_ptr<Data> data_;
};

} // namespace pinncheck::fem
