#include "fem/jacobian_solver.h"

#include <pinncheck/errors.h>

namespace pinncheck::fem {
namespace {

/// Defect correction repeats its solves, so each need gain only a few digits.
constexpr double correction_tolerance = 1e-4;
/// With a factorisation it ends with a relative step of some tens of roundings, or with one that is not at
/// least this much shorter than the last, and so is rounding too.
constexpr double negligible_step = 1e-14;
constexpr double max_contraction = 0.5;

} // namespace

JacobianSolver::JacobianSolver(const Discretization& discretization, const DofVector& u,
                               const DofVector& direction)
    : discretization_(discretization), u_(u) {
  try {
    matrix_free_ = MatrixFreeSolver::create(discretization, u);
  } catch (const ComputationError&) {
    // The solver with a matrix will say what is wrong.
  }
  if (matrix_free_) {
    residual_ = discretization.residual(discretization.form(), u);
    directional_derivative_ = matrix_free_->times(direction);
    return;
  }
  LinearizedForm form = discretization.linearize(discretization.form(), u, direction);
  residual_ = std::move(form.residual);
  directional_derivative_ = std::move(form.directional_derivative);
  assembled_ = std::make_unique<ConstrainedSolver>(discretization, std::move(form.jacobian));
}

DiscreteSolution JacobianSolver::solve(const DofVector& right_side, double tolerance) {
  if (matrix_free_) {
    if (std::optional<DiscreteSolution> solution = matrix_free_->solve(right_side, tolerance))
      return std::move(*solution);
    matrix_free_.reset();
    assembled_ = std::make_unique<ConstrainedSolver>(
        discretization_, discretization_.linearize(discretization_.form(), u_, u_).jacobian);
  }
  return assembled_->solve(right_side, tolerance);
}

const BlockScaling& JacobianSolver::scaling() const {
  return matrix_free_ ? matrix_free_->scaling() : assembled_->scaling();
}

void JacobianSolver::correct_defect(DiscreteSolution& solution,
                                    const std::function<DofVector(const DofVector&)>& residual) {
  double last_step = 1;
  while (last_step > (is_direct() ? negligible_step : usual_iterative_error)) {
    const DiscreteSolution step = solve(-residual(solution.x), correction_tolerance);
    solution.algebraic_error = relative_norm(discretization_.space(), step.x, amplitudes(solution.x));
    if (!(solution.algebraic_error < max_contraction * last_step))
      return;
    solution.x += step.x;
    solution.compatibility_defects = step.compatibility_defects;
    last_step = solution.algebraic_error;
  }
}

std::vector<double> JacobianSolver::amplitudes(const DofVector& x) const {
  return block_amplitudes(scaling().gains, block_norms(discretization_.space(), x));
}

} // namespace pinncheck::fem
