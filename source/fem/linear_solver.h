#pragma once

#include "fem/system.h"

#include "support/errors.h"

namespace pinncheck {

/// A matrix that cannot be factorised.
class SingularMatrix : public ComputationError {
public:
  SingularMatrix() : ComputationError("the linear system is singular.") {}
};

/// Solves with one matrix many times. All methods are collective.
class LinearSolver {
public:
  /// With `modes`, vectors that the matrix nearly annihilates, it iterates with ML's algebraic multigrid, and
  /// turns to a factorisation only if that does not converge. Without, it factorises with Amesos.
  explicit LinearSolver(Matrix matrix, const std::vector<Coefficients>& modes = {});
  ~LinearSolver();
  LinearSolver(const LinearSolver&) = delete;
  LinearSolver& operator=(const LinearSolver&) = delete;

  /// `tolerance` is the relative residual at which an iteration stops.
  Coefficients solve(const Coefficients& right, double tolerance);
  /// One cycle of multigrid, or the exact solve.
  Coefficients precondition(const Coefficients& right);

  [[nodiscard]] bool is_direct() const;

private:
  class Direct;
  class Multigrid;
  Matrix matrix_;
  std::unique_ptr<Direct> direct_;
  std::unique_ptr<Multigrid> multigrid_;
};

Coefficients times(const Matrix& matrix, const Coefficients& x, bool by_transpose = false);

Matrix transposed(const Matrix& matrix);

/// Adds the largest entry of a row to its diagonal. Only the rank that owns the row does anything.
void stiffen(Matrix& matrix, Dof row);

} // namespace pinncheck
