#include "analysis/solvability.h"

#include "expression/calculus.h"
#include "expression/printer.h"
#include "problem/pointwise.h"
#include "support/parallel.h"
#include "support/text.h"

#include <fmt/format.h>

#include <numeric>

namespace pinncheck {
namespace {

/// An imbalance below this share of the terms is put down to constants with few digits.
constexpr double negligible_imbalance = 2e-6;

/// The domain's volume, and the integral of the sizes of the terms that must cancel in an equation.
std::vector<double> volume_and_terms(const Problem& problem, const Piecewise& fields, int component) {
  const Tape source({magnitude(problem.form.source[component])});
  const Tape flux({call(Op::abs, problem.form.normal_flux(component))});
  std::vector<double> sums(2);
  for (int leaf = 0; leaf < count(fields.leaves); ++leaf) {
    std::vector<Patch> patches = boundary_sides(problem.domain, fields.leaves[leaf]);
    patches.push_back(fields.leaves[leaf]);
    for (const Patch& patch : patches) {
      const Sample at = sample(problem.domain, patch, gauss(3));
      const Table values = evaluate(patch.side < 0 ? source : flux, at, fields.on(leaf, at, 1));
      sums[0] += patch.side < 0 ? std::accumulate(at.weight.begin(), at.weight.end(), 0.0) : 0;
      sums[1] += std::inner_product(at.weight.begin(), at.weight.end(), values[0], 0.0);
    }
  }
  return parallel::sum(sums);
}

} // namespace

ComputationError singular_problem(const Problem& problem) {
  std::string cause = "A coefficient may lie at an eigenvalue (resonance), or a condition may be missing.";
  if (const int pieces = count_pieces(problem.domain.mesh); pieces > 1)
    cause = fmt::format("The mesh has {} separate pieces: give each a condition on the values.", pieces);
  else if (!problem.form.curl_components.empty())
    cause = "curl(curl(E)) does not see gradients: it needs a term such as c*E, with c at no eigenvalue.";
  else if (std::count(problem.form.roles.begin(), problem.form.roles.end(), Role::primal) > 1)
    cause =
        "The conditions may leave a rigid motion free, a shift or a rotation: fix the displacement or the "
        "velocity on more of the boundary. Otherwise a coefficient may lie at an eigenvalue.";
  return ComputationError(
      fmt::format("{}: the problem is singular, or too nearly so: it has no unique solution to "
                  "compare with. {}",
                  problem.file.path.string(), cause));
}

void check_balance(const Problem& problem, const std::vector<Solution>& levels) {
  for (int k = 0; k < count(problem.floating); ++k) {
    const int c = problem.floating[k];
    const double imbalance = levels.back().imbalance[k];
    const double change = std::abs(imbalance - levels[count(levels) - 2].imbalance[k]);
    const std::vector<double> sums = volume_and_terms(problem, levels.back().fields, c);
    // Rounding alone gives an imbalance that is small beside the terms, or that changes with the degree.
    if (std::abs(imbalance) > 20 * change && std::abs(imbalance) * sums[0] > negligible_imbalance * sums[1] &&
        sums[1] > 0)
      throw ComputationError(fmt::format(
          "{}: the problem is singular and has no solution. {} is fixed only up to a constant, so the "
          "sources in "
          "its equation must balance what crosses the boundary; they miss by {:.3g}. Mend the data, or give "
          "{}.",
          problem.file.path.string(), component_name(c, problem.fields()), std::abs(imbalance) * sums[0],
          problem.form.roles[c] == Role::multiplier ? "the flow an outlet"
                                                    : "its value on part of the boundary"));
  }
}

} // namespace pinncheck
