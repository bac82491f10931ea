#include "linear_algebra/linear_solver.h"

// A x = b is solved as (R A C) y = R b, and then x = C y.
namespace pinncheck::linear_algebra {

LinearSolver::LinearSolver(Matrix matrix, const std::vector<DofVector>& near_null_space,
                           const std::optional<DofVector>& is_low_order)
    : matrix_(std::move(matrix)) {
  if (is_low_order)
    multigrid_.emplace(matrix_, *is_low_order);
  else if (near_null_space.empty())
    factorization_.emplace(matrix_.equilibrated());
  else
    multigrid_.emplace(matrix_, near_null_space);
}

DofVector LinearSolver::solve(const DofVector& right_side, double tolerance) {
  const DofVector scaled = entrywise_product(right_side, matrix_.row_scales());
  if (l2_norm(scaled) == 0)
    return right_side;
  if (multigrid_) {
    if (std::optional<DofVector> solution = multigrid_->solve(scaled, tolerance))
      return entrywise_product(std::move(*solution), matrix_.column_scales());
    multigrid_.reset();
    factorization_.emplace(matrix_.equilibrated());
  }
  return precondition(right_side);
}

DofVector LinearSolver::precondition(const DofVector& right_side) {
  const DofVector scaled = entrywise_product(right_side, matrix_.row_scales());
  DofVector solution = multigrid_ ? multigrid_->apply_cycle(scaled) : factorization_.value().solve(scaled);
  return entrywise_product(std::move(solution), matrix_.column_scales());
}

} // namespace pinncheck::linear_algebra
