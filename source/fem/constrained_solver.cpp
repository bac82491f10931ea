#include "fem/constrained_solver.h"

#include "fem/coefficients.h"
#include "numerics/dense.h"
#include "support/text.h"

namespace pinncheck {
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
  for (int leaf = 0; leaf < count(space.leaves); ++leaf)
    for (int i = element->offset; i < element->offset + element->size && space.leaves[leaf].size > best.first;
         ++i)
      if (!discretization.system().is_constrained(space.dofs[leaf][i]))
        best = {space.leaves[leaf].size, space.dofs[leaf][i]};
  return static_cast<Dof>(parallel::max(parallel::max(best.first) == best.first ? best.second : 0.0));
}

} // namespace

ConstrainedSolver::ConstrainedSolver(const Discretization& discretization, Matrix matrix)
    : discretization_(discretization), matrix_(std::move(matrix)) {
  const Problem& problem = discretization.problem();
  for (const int component : problem.floating) {
    pins_.push_back(pin_of(discretization, component));
    stiffen(matrix_, pins_.back());
  }
  solver_ = std::make_unique<LinearSolver>(matrix_, discretization.multigrid_modes());
  for (const int component : problem.floating) {
    Exprs source(problem.components());
    source[component] = 1.0;
    responses_.push_back(
        solver_->solve(discretization.residual(load_form(problem, source), discretization.zero()), 1e-11));
  }
}

double ConstrainedSolver::entry(const Coefficients& x, Dof dof) const {
  const Space& space = discretization_.space();
  return parallel::sum(space.owns(dof) ? x[dof - space.first_owned] : 0);
}

ConstrainedSolver::Result ConstrainedSolver::solve(const Coefficients& right, double tolerance) {
  Coefficients x = solver_->solve(right, tolerance);
  const Coefficients correction = solver_->solve(plus(right, -1, times(matrix_, x)), 0.1);
  if (!std::isfinite(euclidean_norm(x)))
    throw SingularMatrix();
  Result result{
      plus(x, 1, correction), {}, relative_norm(discretization_.space(), correction, amplitudes(x))};
  Table at_pins(count(pins_), count(pins_));
  for (int i = 0; i < count(pins_); ++i) {
    result.imbalance.push_back(entry(result.x, pins_[i]));
    for (int k = 0; k < count(pins_); ++k)
      at_pins[i][k] = entry(responses_[k], pins_[i]);
  }
  result.imbalance = solve_dense(at_pins, result.imbalance);
  for (int k = 0; k < count(pins_); ++k)
    result.x = plus(result.x, -result.imbalance[k], responses_[k]);
  result.x = discretization_.system().completed(result.x, 0);
  return result;
}

void ConstrainedSolver::correct(Result& result,
                                const std::function<Coefficients(const Coefficients&)>& residual) {
  double last_change = 1;
  while (last_change > settled_change) {
    const Result step = solve(scaled(-1, residual(result.x)), correction_tolerance);
    result.noise = relative_norm(discretization_.space(), step.x, amplitudes(result.x));
    if (!(result.noise < slowest_contraction * last_change))
      return;
    result.x = plus(result.x, 1, step.x);
    result.imbalance = step.imbalance;
    last_change = result.noise;
  }
}

std::vector<double> ConstrainedSolver::amplitudes(const Coefficients& x) const {
  return amplitudes_of(matrix_.scaling.gains, block_norms(discretization_.space(), x));
}

} // namespace pinncheck
