#pragma once

#include "fem/assembler.h"
#include "support/errors.h"

namespace pinncheck::fem {

/// A matrix whose factorisation meets a zero pivot, or whose solutions rounding decides.
class SingularMatrix : public ComputationError {
public:
  SingularMatrix() : ComputationError("the linear system is singular.") {}
};

/// A factorisation that does not fit in the memory. It says nothing about the matrix.
class OutOfMemory : public ComputationError {
public:
  using ComputationError::ComputationError;
};

/// Solves with one matrix many times. All methods are collective.
class LinearSolver {
public:
  /// With `modes`, vectors that the matrix nearly annihilates, it iterates with ML's algebraic multigrid, and
  /// turns to a factorisation only if that does not converge. Without, it factorises with Amesos.
  explicit LinearSolver(Matrix matrix, const std::vector<DofVector>& modes = {});
  ~LinearSolver();
  LinearSolver(const LinearSolver&) = delete;
  LinearSolver& operator=(const LinearSolver&) = delete;

  /// `tolerance` is the relative residual at which an iteration stops.
  DofVector solve(const DofVector& right, double tolerance);
  /// One cycle of multigrid, or the exact solve.
  DofVector precondition(const DofVector& right);

  [[nodiscard]] bool is_direct() const;

private:
  class Direct;
  class Multigrid;
  Matrix matrix_;
  std::unique_ptr<Direct> direct_;
  std::unique_ptr<Multigrid> multigrid_;
};

DofVector times(const Matrix& matrix, const DofVector& x, bool by_transpose = false);

DofVector diagonal_of(const Matrix& matrix);

Matrix transposed(const Matrix& matrix);

/// Adds the largest scaled entry of a row to its diagonal. Only the rank that owns the row does anything.
void stiffen(Matrix& matrix, Dof row);

} // namespace pinncheck::fem
