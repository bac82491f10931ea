#include "fem/constrained_solver.h"

#include "numerics/dense.h"
#include "support/containers.h"
#include "support/memory.h"
#include "support/parallel.h"

namespace pinncheck::fem {
namespace {

/// A step of iterative refinement serves to estimate the error, for which one digit is enough.
constexpr double refinement_tolerance = 0.1;

std::vector<Dof> choose_pins(const Discretization& discretization) {
  std::vector<Dof> pins;
  for (const int component : discretization.problem().constant_null_space)
    pins.push_back(choose_pin(discretization, component));
  return pins;
}

/// Collective. The `lowest_order_dofs`, if the problem has edge elements alone and is too large to factorise.
std::optional<DofVector> low_order_dofs_if_large(const Discretization& discretization) {
  // Measured at degree 3. A factorisation is faster below this size, and then takes up to this much memory.
  constexpr Dof min_dofs = 250000;
  constexpr double factorization_bytes_per_dof = 2.5e4;
  const Space& space = discretization.space();
  const bool has_edges_alone =
      space.elements.size() == 1 && space.elements[0].block.role == forms::Role::edge;
  if (!has_edges_alone || discretization.problem().dim() < 3 || discretization.degree() == 1)
    return std::nullopt;
  const bool is_large =
      space.n_dofs >= min_dofs || factorization_bytes_per_dof * space.n_dofs > available_memory();
  if (!is_large || discretization.has_flat_cells())
    return std::nullopt;
  return discretization.lowest_order_dofs();
}

Jacobian with_springs(Jacobian jacobian, const std::vector<Dof>& pins) {
  for (const Dof pin : pins)
    jacobian.matrix.add_spring(pin);
  return jacobian;
}

} // namespace

Dof choose_pin(const Discretization& discretization, int component) {
  const Space& space = discretization.space();
  const BlockElement& element = *std::ranges::find(
      space.elements, component, [](const BlockElement& other) { return other.block.first; });
  const auto is_free = [&](Dof dof) { return !discretization.assembler().is_constrained(dof); };
  double cell_size = 0;
  Dof pin = 0;
  for (int cell = 0; cell < space.n_owned_cells; ++cell) {
    if (space.cells[cell].size <= cell_size)
      continue;
    const auto dofs = std::span(space.cell_dofs[cell]).subspan(element.first_dof, element.n_dofs);
    const auto found = std::ranges::find_if(dofs, is_free);
    if (found != dofs.end()) {
      cell_size = space.cells[cell].size;
      pin = *found;
    }
  }
  const bool is_on_largest_cell = parallel::max(cell_size) == cell_size;
  return static_cast<Dof>(parallel::max(is_on_largest_cell ? pin : 0.0));
}

ConstrainedSolver::ConstrainedSolver(const Discretization& discretization, Jacobian jacobian)
    : discretization_(discretization), pins_(choose_pins(discretization)),
      jacobian_(with_springs(std::move(jacobian), pins_)),
      solver_(jacobian_.matrix, discretization.near_null_space(), low_order_dofs_if_large(discretization)) {
  for (const int component : discretization.problem().constant_null_space)
    responses_.push_back(solver_.solve(discretization.unit_load_vector(component), full_accuracy));
}

DiscreteSolution ConstrainedSolver::solve(const DofVector& right_side, double tolerance) {
  DofVector x = solver_.solve(right_side, tolerance);
  if (!std::isfinite(l2_norm(x)))
    throw linear_algebra::SingularMatrix();
  const DofVector refinement = solver_.solve(right_side - jacobian_.matrix * x, refinement_tolerance);
  const Space& space = discretization_.space();
  const double algebraic_error =
      relative_norm(space, refinement, block_amplitudes(scaling().gains, block_norms(space, x)));
  x += refinement;
  const std::vector<double> defects = remove_incompatible_sources(x);
  return {.x = discretization_.distribute_constraints(std::move(x), Inhomogeneity::zero),
          .compatibility_defects = defects,
          .algebraic_error = algebraic_error};
}

std::vector<double> ConstrainedSolver::remove_incompatible_sources(DofVector& x) const {
  const int n = count(pins_);
  std::vector<double> x_at_pins;
  Table responses_at_pins(n, n);
  for (int i = 0; i < n; ++i) {
    x_at_pins.push_back(x.entry(pins_[i]));
    for (int k = 0; k < n; ++k)
      responses_at_pins[i][k] = responses_[k].entry(pins_[i]);
  }
  std::vector<double> sources = solve_dense(responses_at_pins, x_at_pins);
  for (int k = 0; k < n; ++k)
    x -= sources[k] * responses_[k];
  return sources;
}

} // namespace pinncheck::fem
