#include "reference/levels.h"

#include "support/containers.h"
#include "support/progress.h"

#include <fmt/format.h>

namespace pinncheck::reference {
namespace {

/// Relative. The probe of a singular problem grows without bound, so two degrees differ by about its size.
constexpr double probe_agreement = 0.1;

bool has_piecewise_data(const forms::Formulation& formulation) {
  const auto has_branch = [](const forms::BoundaryConditions& set) {
    return any_has(set.flux, uses::branch);
  };
  return any_has(formulation.form.strong, uses::branch) ||
         std::ranges::any_of(formulation.boundary.condition_sets, has_branch);
}

} // namespace

Levels::Levels(const forms::Formulation& formulation)
    : formulation_(formulation), has_piecewise_data_(has_piecewise_data(formulation)) {}

void Levels::complete(const HpMesh& hp_mesh) {
  const int highest = hp_mesh.degree();
  const int lowest = std::max(hp_mesh.limits().lowest_degree, highest - 2);
  // On a new mesh, the solution on the last one is nearest to that of the highest degree. So Newton's method
  // goes down the degrees. Otherwise it goes up.
  if (solutions_.empty() && newton_start_) {
    solutions_.push_back(solve(hp_mesh, highest));
    newton_start_ = fem::as_function(solutions_.back().fields);
    for (int degree = highest - 1; degree >= lowest; --degree)
      solutions_.insert(solutions_.begin(), solve(hp_mesh, degree));
  }
  const int first_missing = solutions_.empty() ? lowest : solutions_.back().degree + 1;
  for (int degree = first_missing; degree <= highest; ++degree) {
    solutions_.push_back(solve(hp_mesh, degree));
    if (!formulation_.is_linear)
      newton_start_ = fem::as_function(solutions_.back().fields);
  }
  std::erase_if(solutions_, [&](const fem::Solution& solution) { return solution.degree < lowest; });
  compare_probes();
}

fem::Solution Levels::solve(const HpMesh& hp_mesh, int degree) {
  show_progress(fmt::format("Reference: solving with degree {} on {} cells", degree,
                            hp_mesh.triangulation().n_global_active_cells()));
  // In 3D a probe costs about as much as the solution, so there one agreement is enough.
  const bool needs_probes = !is_well_posed_ || formulation_.dim() < 3;
  // With two kinds of quadrature in turn, a jump in the data that one of them misses shows as a difference.
  const fem::SolveSettings settings{.start = newton_start_,
                                    .wants_probe = needs_probes && degree >= hp_mesh.degree() - 1,
                                    .uses_gauss_lobatto = has_piecewise_data_ && degree % 2 == 1,
                                    .probe_divisors = probe_divisors_,
                                    .further_starts = further_starts_};
  fem::Solution solution = fem::solve_on(formulation_, hp_mesh.triangulation(), degree, settings);
  has_used_further_start_ = has_used_further_start_ || solution.is_from_further_start;
  if (solution.probe)
    probe_divisors_ = solution.probe_divisors;
  return solution;
}

void Levels::compare_probes() {
  const std::optional<fem::PiecewisePolynomial>& higher = solutions_.back().probe;
  const std::optional<fem::PiecewisePolynomial>& lower = solutions_[count(solutions_) - 2].probe;
  if (!higher || !lower)
    return;
  probe_distance_ =
      compare_fields(formulation_, *higher, *lower, fem::largest_means(formulation_.problem, *higher));
  is_well_posed_ = probe_distance_.distance <= probe_agreement * probe_distance_.size;
}

} // namespace pinncheck::reference
