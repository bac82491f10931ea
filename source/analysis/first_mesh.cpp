#include "analysis/first_mesh.h"

#include "analysis/hidden_features.h"
#include "support/parallel.h"
#include "support/text.h"

#include "support/errors.h"

#include <fmt/format.h>

#include "fem/matrix_free.h"
#include "support/memory.h"
#include <set>

namespace pinncheck {
namespace {

double default_cap(const Problem& problem) {
  if (problem.dim() < 3)
    return problem.dim() == 1 ? 1e5 : 4e5;
  // These have no multigrid, and a factorisation in 3D grows fast.
  return problem.form.has(Role::multiplier) || !problem.form.curl_components.empty() ? 1.2e5 : 3e5;
}

/// Of a whole run at the highest degree, with room to spare.
double bytes_per_unknown(const Problem& problem) {
  if (problem.dim() < 3)
    return 2500.0 * (1 + problem.components());
  if (MatrixFreeSolver::suits(problem))
    return 2000;
  return problem.form.has(Role::multiplier) || !problem.form.curl_components.empty()
             ? 6e4
             : 1.2e4 * problem.components();
}

/// Refines the marked leaves, unless there are none or the budget is half used. A few may use all of it.
bool refine_within(Forest& forest, std::vector<bool> marked, const Budget& budget) {
  for (int leaf = 0; leaf < count(marked); ++leaf)
    marked[leaf] = marked[leaf] && forest.can_refine(forest.leaves()[leaf]);
  const double chosen = parallel::sum(static_cast<double>(std::count(marked.begin(), marked.end(), true)));
  const auto leaves = static_cast<double>(forest.count_leaves());
  const double added = (forest.is_uniform() ? leaves : chosen) * ((1 << budget.dim) - 1);
  if (chosen == 0 || budget.unknowns(leaves + added, budget.first_degree) >
                         budget.most_unknowns / (added < leaves / 200 ? 1 : 2))
    return false;
  forest.refine(marked);
  return true;
}

void resolve_features(Forest& forest, const Problem& problem, const Budget& budget) {
  constexpr int most_rounds = 16;
  std::set<Patch> searched;
  for (int round = 0; round < most_rounds; ++round) {
    std::vector<bool> skip;
    for (const Patch& leaf : forest.leaves())
      skip.push_back(!searched.insert(leaf).second);
    if (!refine_within(forest, hides_features(problem, forest.leaves(), skip), budget))
      return;
  }
}

void grade_to_jumps(Forest& forest, const Problem& problem, const std::vector<Point>& jumps, double size,
                    const Budget& budget) {
  const auto is_at_jump = [&](const Patch& leaf) {
    const Sample centre = sample(problem.domain, leaf, gauss(1));
    return centre.longest_edge > size && std::any_of(jumps.begin(), jumps.end(), [&](const Point& jump) {
             return length(jump - centre.x[0]) < centre.longest_edge;
           });
  };
  for (bool goes_on = !jumps.empty(); goes_on;) {
    std::vector<bool> marked;
    for (const Patch& leaf : forest.leaves())
      marked.push_back(is_at_jump(leaf));
    goes_on = refine_within(forest, marked, budget);
  }
}

} // namespace

Budget make_budget(const Problem& problem) {
  const DiscretizationTable& wishes = problem.file.discretization;
  Budget budget{problem.form.has(Role::multiplier) ? 2 : 1,
                4,
                problem.dim() == 3 ? 6 : 8,
                wishes.max_unknowns ? static_cast<double>(*wishes.max_unknowns) : default_cap(problem),
                problem.components(),
                problem.dim()};
  const double fitting = available_memory() / bytes_per_unknown(problem);
  budget.is_set_by_memory = fitting < budget.most_unknowns;
  budget.most_unknowns = std::min(budget.most_unknowns, fitting);
  const auto leaves = static_cast<double>(problem.domain.boxes.size());
  if (problem.dim() == 3 && problem.form.has(Role::edge))
    budget.highest_degree = budget.first_degree = 3;
  if (wishes.degree) {
    if (*wishes.degree <= budget.lowest_degree ||
        (problem.dim() == 3 && *wishes.degree > budget.highest_degree))
      throw InputError(
          fmt::format("{}: 'degree' must be from {} to {} for this problem; the error is estimated from "
                      "the degree below it.",
                      problem.file.path.string(), budget.lowest_degree + 1,
                      problem.dim() == 3 ? budget.highest_degree : 10));
    budget.first_degree = budget.highest_degree = *wishes.degree;
  }
  while (!wishes.degree && budget.first_degree > budget.lowest_degree + 1 &&
         budget.unknowns(leaves, budget.first_degree) > budget.most_unknowns)
    --budget.first_degree;
  if (const double least = budget.unknowns(leaves, budget.first_degree);
      least > std::min(5 * std::max(budget.most_unknowns, default_cap(problem)), 2 * fitting + 1e4))
    throw ComputationError(
        fmt::format("{}: with its {} cells, the coarsest reference has about {:.2g} unknowns. Give a "
                    "coarser mesh, which is refined as needed, or {}.",
                    problem.domain.mesh.source, problem.domain.mesh.cells.size(), least,
                    least > 2 * fitting ? "more memory" : "raise --max-unknowns"));
  return budget;
}

void grade_to_ridges(Forest& forest, const Regularity& regularity, const Budget& budget, double exponent,
                     int rounds, bool tapers) {
  std::vector<Ridge> suspects = regularity.ridges;
  for (int round = 1; round <= rounds && !forest.is_uniform(); ++round) {
    std::erase_if(suspects,
                  [&](const Ridge& ridge) { return ridge.exponent > exponent / (tapers ? round : 1); });
    std::vector<bool> marked;
    for (const std::vector<int>& ridges : touching(suspects, forest.leaves()))
      marked.push_back(!ridges.empty());
    if (!refine_within(forest, marked, budget))
      return;
  }
}

void resolve_data(Forest& forest, const Problem& problem, const Budget& budget) {
  constexpr int fewest_leaves = 24;
  while (forest.count_leaves() < fewest_leaves &&
         refine_within(forest, std::vector<bool>(forest.leaves().size(), true), budget)) {
  }
  resolve_features(forest, problem, budget);
}

void prepare_mesh(Forest& forest, const Problem& problem, const Regularity& regularity,
                  const Measures& measures, const Budget& budget) {
  resolve_data(forest, problem, budget);
  // Small leaves at a corner show whether the solution is singular there, and save the cycles that would find
  // it.
  grade_to_ridges(forest, regularity, budget, 1.15, budget.dim == 2 ? 4 : 1, false);
  if (problem.dim() == 2 && !problem.form.has(Role::edge))
    grade_to_ridges(forest, regularity, budget, 0.9, 4, false);
  if (problem.dim() == 2)
    grade_to_jumps(forest, problem, regularity.value_jumps, measures.hole_radius() / 100, budget);
  forest.rebalance();
}

} // namespace pinncheck
