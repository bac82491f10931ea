#include "fem/constrained_solver.h"

#include "fem/dof_vector.h"
#include "numerics/dense.h"
#include "support/containers.h"

namespace pinncheck::fem {
namespace {

/// Defect correction ends with a step this small, which is some tens of roundings, or with one that is not
/// this much shorter than the last.
constexpr double settled_change = 1e-14;
constexpr double slowest_contraction = 0.5;
/// An iterative solver need gain only a few digits in each step.
constexpr double correction_tolerance = 1e-4;

/// A free unknown of a component, on a largest leaf: a pin on a tiny one would hold little.
Dof pin_of(const Discretization& discretization, int component) {
  const Space& space = discretization.space();
  const auto element = std::find_if(space.elements.begin(), space.elements.end(),
                                    [&](const BlockElement& e) { return e.block.first == component; });
  std::pair<double, Dof> best{0, 0};
  for (int leaf = 0; leaf < count(space.active_cells); ++leaf)
    for (int i = element->offset;
         i < element->offset + element->size && space.active_cells[leaf].size > best.first; ++i)
      if (!discretization.assembler().is_constrained(space.dofs[leaf][i]))
        best = {space.active_cells[leaf].size, space.dofs[leaf][i]};
  return static_cast<Dof>(parallel::max(parallel::max(best.first) == best.first ? best.second : 0.0));
}

} // namespace

ConstrainedSolver::ConstrainedSolver(const Discretization& discretization, Matrix matrix)
    : discretization_(discretization), matrix_(std::move(matrix)) {
  const forms::Formulation& formulation = discretization.formulation();
  for (const int component : formulation.constant_null_space) {
    pins_.push_back(pin_of(discretization, component));
    stiffen(matrix_, pins_.back());
  }
  solver_ = std::make_unique<LinearSolver>(matrix_, discretization.multigrid_modes());
  for (const int component : formulation.constant_null_space) {
    Exprs source(formulation.components());
    source[component] = 1.0;
    responses_.push_back(solver_->solve(
        discretization.residual(load_form(formulation, source), discretization.zero()), 1e-11));
  }
}

double ConstrainedSolver::entry(const DofVector& x, Dof dof) const {
  const Space& space = discretization_.space();
  return parallel::sum(space.owns(dof) ? x[dof - space.first_owned] : 0);
}

ConstrainedSolver::Result ConstrainedSolver::solve(const DofVector& right, double tolerance) {
  DofVector x = solver_->solve(right, tolerance);
  const DofVector correction = solver_->solve(plus(right, -1, times(matrix_, x)), 0.1);
  if (!std::isfinite(euclidean_norm(x)))
    throw SingularMatrix();
  Result result{
      plus(x, 1, correction), {}, relative_norm(discretization_.space(), correction, amplitudes(x))};
  Table at_pins(count(pins_), count(pins_));
  for (int i = 0; i < count(pins_); ++i) {
    result.compatibility_defects.push_back(entry(result.x, pins_[i]));
    for (int k = 0; k < count(pins_); ++k)
      at_pins[i][k] = entry(responses_[k], pins_[i]);
  }
  result.compatibility_defects = solve_dense(at_pins, result.compatibility_defects);
  for (int k = 0; k < count(pins_); ++k)
    result.x = plus(result.x, -result.compatibility_defects[k], responses_[k]);
  result.x = discretization_.assembler().completed(result.x, 0);
  return result;
}

void ConstrainedSolver::correct(Result& result, const std::function<DofVector(const DofVector&)>& residual) {
  double last_change = 1;
  while (last_change > settled_change) {
    const Result step = solve(scaled(-1, residual(result.x)), correction_tolerance);
    result.algebraic_error = relative_norm(discretization_.space(), step.x, amplitudes(result.x));
    if (!(result.algebraic_error < slowest_contraction * last_change))
      return;
    result.x = plus(result.x, 1, step.x);
    result.compatibility_defects = step.compatibility_defects;
    last_change = result.algebraic_error;
  }
}

std::vector<double> ConstrainedSolver::amplitudes(const DofVector& x) const {
  return amplitudes_of(matrix_.scaling.gains, block_norms(discretization_.space(), x));
}

} // namespace pinncheck::fem
