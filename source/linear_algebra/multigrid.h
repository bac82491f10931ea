#pragma once

// The iterative solver behind LinearSolver.

#include "linear_algebra/matrix.h"

#include <optional>
#include <vector>

namespace dealii::TrilinosWrappers {
class PreconditionAMG;
}

namespace pinncheck::linear_algebra {

class LowOrderCorrection;

/// Algebraic multigrid by smoothed aggregation, as a preconditioner of CG for a symmetric matrix and of GMRES
/// for any other. Its vectors belong to the equilibrated system. All methods are collective.
class Multigrid {
public:
  /// `matrix` must outlive this object. See LinearSolver for `near_null_space`.
  Multigrid(const Matrix& matrix, const std::vector<DofVector>& near_null_space);
  /// With a LowOrderCorrection in place of algebraic multigrid. It always takes GMRES, as a time-harmonic
  /// problem is indefinite.
  Multigrid(const Matrix& matrix, const DofVector& is_low_order);
  ~Multigrid();

  [[nodiscard]] DofVector apply_cycle(const DofVector& right_side) const;

  /// Iterates to a residual of `tolerance` times `right_side`. Nothing if that fails, as it does for an
  /// indefinite matrix.
  [[nodiscard]] std::optional<DofVector> solve(const DofVector& right_side, double tolerance) const;

private:
  const Matrix& matrix_;
  /// One vector after the other. ML keeps a pointer to them.
  std::vector<double> near_null_space_;
  /// Exactly one of the two is set.
  std::unique_ptr<dealii::TrilinosWrappers::PreconditionAMG> preconditioner_;
  std::unique_ptr<LowOrderCorrection> low_order_correction_;
};

} // namespace pinncheck::linear_algebra
