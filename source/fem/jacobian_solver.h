#pragma once

// A problem linearised at one state, with the solver that suits it.

#include "fem/matrix_free.h"

namespace pinncheck::fem {

/// A well-conditioned linear system is solved to these algebraic errors. Only a larger error is worth the
/// assemblies that defect correction costs.
constexpr double usual_direct_error = 1e-11;
constexpr double usual_iterative_error = 1e-8;

/// It iterates without a matrix where MatrixFreeSolver can, and turns to ConstrainedSolver for good if that
/// does not converge. All methods but the accessors are collective, and throw what ConstrainedSolver throws.
class JacobianSolver {
public:
  /// Linearises the form F of `discretization`, which must outlive this object, at `u`. `direction` need not
  /// meet the constraints, so it can carry a change in the Dirichlet values. Throws NotFinite.
  JacobianSolver(const Discretization& discretization, const DofVector& u, const DofVector& direction);

  /// F(u), and F'(u) times the direction.
  [[nodiscard]] const DofVector& residual() const { return residual_; }
  [[nodiscard]] const DofVector& directional_derivative() const { return directional_derivative_; }

  /// As `ConstrainedSolver::solve`.
  DiscreteSolution solve(const DofVector& right_side, double tolerance = full_accuracy);

  /// Reduces the algebraic error of `solution` as far as defect correction can. `residual` must be affine,
  /// with the matrix as its derivative. Integrated from the weak form, it is far more accurate than a product
  /// with the matrix: on a flat cell, rounding in the entries for the short direction swamps those for the
  /// long one.
  void correct_defect(DiscreteSolution& solution, const std::function<DofVector(const DofVector&)>& residual);

  /// The `block_amplitudes` of `x`.
  [[nodiscard]] std::vector<double> amplitudes(const DofVector& x) const;
  [[nodiscard]] const BlockScaling& scaling() const;
  [[nodiscard]] bool is_direct() const { return assembled_ && assembled_->is_direct(); }

private:
  const Discretization& discretization_;
  DofVector u_;
  DofVector residual_;
  DofVector directional_derivative_;
  /// Exactly one of the two is set.
  std::unique_ptr<MatrixFreeSolver> matrix_free_;
  std::unique_ptr<ConstrainedSolver> assembled_;
};

} // namespace pinncheck::fem
