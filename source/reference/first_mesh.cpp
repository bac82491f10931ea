#include "reference/first_mesh.h"

#include "measure/hidden_features.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/parallel.h"

#include <fmt/format.h>

#include "fem/matrix_free.h"
#include "support/memory.h"
#include <set>

namespace pinncheck::reference {
namespace {

double default_cap(const forms::Formulation& formulation) {
  if (formulation.dim() < 3)
    return formulation.dim() == 1 ? 1e5 : 4e5;
  // These have no multigrid, and a factorisation in 3D grows fast.
  return formulation.form.has(forms::Role::multiplier) || !formulation.form.curl_components.empty() ? 1.2e5
                                                                                                    : 3e5;
}

/// Of a whole run at the highest degree, with room to spare.
double bytes_per_unknown(const forms::Formulation& formulation) {
  if (formulation.dim() < 3)
    return 2500.0 * (1 + formulation.components());
  if (fem::MatrixFreeSolver::suits(forms::stabilized_problem(formulation, 1)))
    return 2000;
  return formulation.form.has(forms::Role::multiplier) || !formulation.form.curl_components.empty()
             ? 6e4
             : 1.2e4 * formulation.components();
}

/// Refines the marked leaves, unless there are none or the budget is half used. A few may use all of it.
bool refine_within(fem::Triangulation& triangulation, std::vector<bool> marked,
                   const RefinementLimits& limits) {
  for (int leaf = 0; leaf < count(marked); ++leaf)
    marked[leaf] = marked[leaf] && triangulation.can_refine(triangulation.active_cells()[leaf]);
  const double chosen = parallel::sum(static_cast<double>(std::count(marked.begin(), marked.end(), true)));
  const auto leaves = static_cast<double>(triangulation.n_global_active_cells());
  const double added = (triangulation.is_uniform() ? leaves : chosen) * ((1 << limits.dim) - 1);
  if (chosen == 0 || limits.predicted_dofs(leaves + added, limits.first_degree) >
                         limits.max_dofs / (added < leaves / 200 ? 1 : 2))
    return false;
  triangulation.refine(marked);
  return true;
}

void resolve_features(fem::Triangulation& triangulation, const forms::Formulation& formulation,
                      const RefinementLimits& limits) {
  constexpr int most_rounds = 16;
  std::set<mesh::Subcell> searched;
  for (int round = 0; round < most_rounds; ++round) {
    std::vector<bool> skip;
    for (const mesh::Subcell& leaf : triangulation.active_cells())
      skip.push_back(!searched.insert(leaf).second);
    if (!refine_within(triangulation,
                       measure::hides_features(formulation, triangulation.active_cells(), skip), limits))
      return;
  }
}

void grade_to_jumps(fem::Triangulation& triangulation, const problem::Problem& problem,
                    const std::vector<Point>& jumps, double size, const RefinementLimits& limits) {
  const auto is_at_jump = [&](const mesh::Subcell& leaf) {
    const mesh::MappedPoints centre = mesh::mapped_quadrature(problem.coarse_mesh, leaf, gauss(1));
    return centre.longest_edge > size && std::any_of(jumps.begin(), jumps.end(), [&](const Point& jump) {
             return length(jump - centre.x[0]) < centre.longest_edge;
           });
  };
  for (bool goes_on = !jumps.empty(); goes_on;) {
    std::vector<bool> marked;
    for (const mesh::Subcell& leaf : triangulation.active_cells())
      marked.push_back(is_at_jump(leaf));
    goes_on = refine_within(triangulation, marked, limits);
  }
}

} // namespace

RefinementLimits refinement_limits(const forms::Formulation& formulation) {
  const problem::DiscretizationTable& wishes = formulation.problem.file.discretization;
  RefinementLimits limits{formulation.form.has(forms::Role::multiplier) ? 2 : 1,
                          4,
                          formulation.dim() == 3 ? 6 : 8,
                          wishes.max_unknowns ? static_cast<double>(*wishes.max_unknowns)
                                              : default_cap(formulation),
                          formulation.components(),
                          formulation.dim()};
  const double fitting = available_memory() / bytes_per_unknown(formulation);
  limits.is_set_by_memory = fitting < limits.max_dofs;
  limits.max_dofs = std::min(limits.max_dofs, fitting);
  const auto leaves = static_cast<double>(formulation.coarse_mesh().cells.size());
  if (formulation.dim() == 3 && formulation.form.has(forms::Role::edge))
    limits.highest_degree = limits.first_degree = 3;
  if (wishes.degree) {
    if (*wishes.degree <= limits.lowest_degree ||
        (formulation.dim() == 3 && *wishes.degree > limits.highest_degree))
      throw InputError(
          fmt::format("{}: 'degree' must be from {} to {} for this problem; the error is estimated from "
                      "the degree below it.",
                      formulation.problem.file.path.string(), limits.lowest_degree + 1,
                      formulation.dim() == 3 ? limits.highest_degree : 10));
    limits.first_degree = limits.highest_degree = *wishes.degree;
  }
  while (!wishes.degree && limits.first_degree > limits.lowest_degree + 1 &&
         limits.predicted_dofs(leaves, limits.first_degree) > limits.max_dofs)
    --limits.first_degree;
  if (const double least = limits.predicted_dofs(leaves, limits.first_degree);
      least > std::min(5 * std::max(limits.max_dofs, default_cap(formulation)), 2 * fitting + 1e4))
    throw ComputationError(
        fmt::format("{}: with its {} cells, the coarsest reference has about {:.2g} unknowns. Give a "
                    "coarser mesh, which is refined as needed, or {}.",
                    formulation.coarse_mesh().input.source, formulation.coarse_mesh().input.cells.size(),
                    least, least > 2 * fitting ? "more memory" : "raise --max-unknowns"));
  return limits;
}

void grade_to_corners(fem::Triangulation& triangulation, const measure::Regularity& regularity,
                      const RefinementLimits& limits, double exponent, int rounds, bool tapers) {
  std::vector<measure::CornerSingularity> suspects = regularity.corner_singularities;
  for (int round = 1; round <= rounds && !triangulation.is_uniform(); ++round) {
    std::erase_if(suspects, [&](const measure::CornerSingularity& ridge) {
      return ridge.exponent > exponent / (tapers ? round : 1);
    });
    std::vector<bool> marked;
    for (const std::vector<int>& ridges : measure::touching(suspects, triangulation.active_cells()))
      marked.push_back(!ridges.empty());
    if (!refine_within(triangulation, marked, limits))
      return;
  }
}

void resolve_data(fem::Triangulation& triangulation, const forms::Formulation& formulation,
                  const RefinementLimits& limits) {
  constexpr int fewest_leaves = 24;
  while (triangulation.n_global_active_cells() < fewest_leaves &&
         refine_within(triangulation, std::vector<bool>(triangulation.active_cells().size(), true), limits)) {
  }
  resolve_features(triangulation, formulation, limits);
}

void prepare_mesh(fem::Triangulation& triangulation, const forms::Formulation& formulation,
                  const measure::Regularity& regularity, const measure::Seminorms& seminorms,
                  const RefinementLimits& limits) {
  resolve_data(triangulation, formulation, limits);
  // Small leaves at a corner show whether the solution is singular there, and save the cycles that would find
  // it.
  grade_to_corners(triangulation, regularity, limits, 1.15, limits.dim == 2 ? 4 : 1, false);
  if (formulation.dim() == 2 && !formulation.form.has(forms::Role::edge))
    grade_to_corners(triangulation, regularity, limits, 0.9, 4, false);
  if (formulation.dim() == 2)
    grade_to_jumps(triangulation, formulation.problem, regularity.value_jumps, seminorms.hole_radius() / 100,
                   limits);
  triangulation.rebalance();
}

} // namespace pinncheck::reference
