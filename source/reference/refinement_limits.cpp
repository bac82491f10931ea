#include "reference/refinement_limits.h"

#include "fem/matrix_free.h"
#include "support/containers.h"
#include "support/memory.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::reference {
namespace {

/// The highest `degree` that a problem file may ask for in 1D and 2D.
constexpr int max_given_degree = 10;
/// The coarse mesh cannot be coarsened, so its space may pass the cap by this factor.
constexpr double coarse_excess_over_cap = 5;
/// And the memory's limit by this one, since `bytes_per_dof` is generous at low degrees.
constexpr double coarse_excess_over_memory = 2;
/// So few DoFs are always tried.
constexpr double trifling_dofs = 1e4;

/// Whether its systems in 3D are solved without a matrix. Upwinding may prevent that on any mesh.
bool is_matrix_free(const forms::Formulation& formulation) {
  const forms::VariationalProblem problem = forms::stabilized_problem(formulation, 1);
  return fem::MatrixFreeSolver::suits(problem) && problem.form.cells.size() == 1;
}

/// A factorisation in 3D grows fast.
bool needs_factorization(const forms::Formulation& formulation) {
  const bool has_edges_alone = formulation.form.blocks.size() == 1 && formulation.form.has(forms::Role::edge);
  return !is_matrix_free(formulation) && !has_edges_alone &&
         (formulation.form.has(forms::Role::multiplier) || !formulation.form.curl_components.empty() ||
          formulation.form.highest_order() != 2);
}

/// A limit of patience, which --max-unknowns overrides.
double default_max_dofs(const forms::Formulation& formulation) {
  // Where a domain's shape takes many cells, so many DoFs are spent to reach degree 3. Two degrees alone give
  // a far wider uncertainty.
  constexpr double max_dofs_for_three_degrees = 1.5e6;
  constexpr double margin = 1.1;
  if (formulation.dim() == 1)
    return 1e5;
  // With interior faces, a factorisation has about three times the entries.
  if (formulation.dim() == 2)
    return formulation.form.highest_order() > 2 ? 1.5e5 : 4e5;
  const bool is_dear = needs_factorization(formulation) || formulation.form.has(forms::Role::edge);
  const double usual = is_dear ? 1.2e5 : 3e5;
  const RefinementLimits shape{.n_components = formulation.components(), .dim = 3};
  const double cubic_dofs = margin * shape.predicted_dofs(count(formulation.coarse_mesh().cells), 3);
  const bool is_affordable = is_matrix_free(formulation) && cubic_dofs <= max_dofs_for_three_degrees;
  return is_affordable ? std::max(usual, cubic_dofs) : usual;
}

/// Measured on whole runs at the highest degree, with room to spare.
double bytes_per_dof(const forms::Formulation& formulation) {
  if (formulation.dim() < 3)
    return 2500.0 * (1 + formulation.form.solved_components()) *
           (formulation.form.highest_order() > 2 ? 4 : 1);
  if (is_matrix_free(formulation))
    return formulation.is_linear && !formulation.form.has(forms::Role::multiplier) ? 2000 : 3000;
  return needs_factorization(formulation) ? 6e4 : 1.2e4 * count(formulation.form.blocks);
}

void set_default_degrees(const forms::Formulation& formulation, RefinementLimits& limits) {
  if (formulation.form.has(forms::Role::multiplier))
    limits.lowest_degree = 2;
  // Interior penalty converges slowly at degree 2, and collocation needs a moment to test.
  if (const int order = formulation.form.highest_order(); order > 2 || !formulation.side_conditions.empty())
    limits.lowest_degree = formulation.side_conditions.empty() ? 3 : std::max(order, 2);
  if (!formulation.form.eliminated.empty())
    limits.lowest_degree = std::max(limits.lowest_degree, 2);
  limits.first_degree = std::max(limits.first_degree, limits.lowest_degree + 2);
  if (formulation.dim() < 3)
    return;
  // A cell's matrix has degree^6 entries in 3D. Edge elements have three components, and are factorised.
  limits.highest_degree = formulation.form.has(forms::Role::edge) ? 3 : 6;
  limits.first_degree = std::min(limits.first_degree, limits.highest_degree);
}

void fix_degree(const forms::Formulation& formulation, int degree, RefinementLimits& limits) {
  const int highest = formulation.dim() == 3 ? limits.highest_degree : max_given_degree;
  if (degree <= limits.lowest_degree || degree > highest)
    throw InputError(fmt::format("{}: 'degree' must be from {} to {} for this problem; the error is "
                                 "estimated from the degree below it.",
                                 formulation.problem.file.path.string(), limits.lowest_degree + 1, highest));
  limits.first_degree = degree;
  limits.highest_degree = degree;
}

} // namespace

RefinementLimits refinement_limits(const forms::Formulation& formulation) {
  const problem::DiscretizationTable& given = formulation.problem.file.discretization;
  const double cap =
      given.max_unknowns ? static_cast<double>(*given.max_unknowns) : default_max_dofs(formulation);
  const double dofs_in_memory = available_memory() / bytes_per_dof(formulation);
  RefinementLimits limits{.max_dofs = std::min(cap, dofs_in_memory),
                          .is_set_by_memory = dofs_in_memory < cap,
                          .n_components = formulation.form.solved_components(),
                          .dim = formulation.dim()};
  set_default_degrees(formulation, limits);

  const auto n_cells = static_cast<double>(formulation.coarse_mesh().cells.size());
  if (given.degree) {
    fix_degree(formulation, *given.degree, limits);
  } else {
    // An error estimate needs two degrees.
    while (limits.first_degree > limits.lowest_degree + 1 &&
           limits.predicted_dofs(n_cells, limits.first_degree) > limits.max_dofs)
      --limits.first_degree;
  }

  const double coarse_dofs = limits.predicted_dofs(n_cells, limits.first_degree);
  const double by_cap = coarse_excess_over_cap * std::max(limits.max_dofs, default_max_dofs(formulation));
  const double by_memory = coarse_excess_over_memory * dofs_in_memory;
  if (coarse_dofs > std::min(by_cap, by_memory + trifling_dofs))
    throw ComputationError(
        fmt::format("{}: with its {} cells, the coarsest reference has about {:.2g} unknowns. Give a "
                    "coarser mesh, which is refined as needed, or {}.",
                    formulation.coarse_mesh().input.source, formulation.coarse_mesh().input.cells.size(),
                    coarse_dofs, coarse_dofs > by_memory ? "more memory" : "raise --max-unknowns"));
  return limits;
}

} // namespace pinncheck::reference
