#pragma once

// Solving linear systems: by multigrid where the caller offers what that needs, and else by a factorisation.

#include "linear_algebra/factorization.h"
#include "linear_algebra/multigrid.h"
#include "linear_algebra/solver_errors.h"

namespace pinncheck::linear_algebra {

/// Solves with one matrix many times. All methods are collective, and throw what Factorization throws.
class LinearSolver {
public:
  /// With no `near_null_space` it factorises at once. With one it iterates with algebraic multigrid, and
  /// turns to a factorisation for good if that does not converge.
  ///
  /// The near null space holds vectors that the matrix nearly annihilates, such as the constants for a
  /// Laplacian. Six vectors are taken for the rigid motions of a body whose three displacements at a node
  /// have consecutive rows.
  ///
  /// With `is_low_order` in its place, it iterates with a LowOrderCorrection.
  explicit LinearSolver(Matrix matrix, const std::vector<DofVector>& near_null_space = {},
                        const std::optional<DofVector>& is_low_order = {});
  LinearSolver(const LinearSolver&) = delete;
  LinearSolver& operator=(const LinearSolver&) = delete;

  /// An iteration stops at the relative residual `tolerance`, measured in the equilibrated system.
  [[nodiscard]] DofVector solve(const DofVector& right_side, double tolerance);
  /// One cycle of multigrid, or the exact solution if `is_direct`.
  [[nodiscard]] DofVector precondition(const DofVector& right_side);

  /// Whether it has factorised the matrix. Not collective.
  [[nodiscard]] bool is_direct() const { return factorization_.has_value(); }

private:
  Matrix matrix_;
  /// Exactly one of the two is set.
  std::optional<Factorization> factorization_;
  std::optional<Multigrid> multigrid_;
};

} // namespace pinncheck::linear_algebra
