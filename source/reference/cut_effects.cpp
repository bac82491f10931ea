#include "reference/cut_effects.h"

#include "measure/cut_cells.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <fmt/format.h>

namespace pinncheck::reference {
namespace {

/// A quadrature that sees both sides of a step misplaces it by at most half of its largest weight, which is
/// 0.22 of the cell for the coarsest one in use. One of the two fillings moves the step by at least half a
/// cell.
constexpr double mild_fraction = 0.45;

/// Empirical: the change that a shift of an interface makes, over the shift and the solution's size, each
/// relative. That of a gradient's norm is the larger, as the sliver holds the whole kink.
constexpr double value_sensitivity = 10;
constexpr double derivative_sensitivity = 100;

/// Collective. For each seminorm: the distance of the solution of `filled` from the computed one.
std::vector<double> changes_by_filling(const forms::Formulation& formulation,
                                       const forms::Formulation& filled, const measure::Seminorms& seminorms,
                                       const ComputedSolution& computed) {
  std::vector<double> changes(seminorms.size(), HUGE_VAL);
  fem::SolveSettings settings;
  if (!formulation.is_linear)
    settings.start = fem::as_function(computed.solution.fields);
  fem::Solution other;
  try {
    other = fem::solve_on(filled, *computed.triangulation, computed.solution.degree, settings);
  } catch (const ComputationError&) {
    return changes;
  }
  const Differences differences =
      compare_levels(formulation, seminorms, {other, computed.solution}, Energy::finite);
  for (int m = 0; m < seminorms.size(); ++m)
    changes[m] = total(differences.latest, m, seminorms[m].kind);
  return changes;
}

/// Collective. The centre of the largest cut cell; nothing if there is none.
std::optional<Point> largest_cut(const mesh::CoarseMesh& coarse_mesh, const measure::Cuts& cuts) {
  // The centre breaks ties, so that the result does not depend on the ranks.
  struct Place {
    double size = 0;
    Point centre = {};
  };
  const auto is_smaller = [](const Place& a, const Place& b) {
    return std::tie(a.size, a.centre) < std::tie(b.size, b.centre);
  };
  Place local;
  for (const measure::CutCell& cut : cuts.cells) {
    const Place place{mesh::longest_edge(coarse_mesh, cut.on),
                      mesh::mapped_quadrature(coarse_mesh, cut.on, gauss(1)).x[0]};
    local = std::max(local, place, is_smaller);
  }
  const Place largest = std::ranges::max(parallel::gather(std::vector{local}), is_smaller);
  return largest.size > 0 ? std::optional(largest.centre) : std::nullopt;
}

} // namespace

CutEffects find_cut_effects(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                            const ComputedSolution& computed) {
  const measure::Cuts cuts = measure::find_cuts(formulation, computed.solution.fields.active_cells);
  CutEffects effects{.clause = std::nullopt,
                     .changes = std::vector<double>(seminorms.size()),
                     .relative_offset = parallel::max(cuts.relative_offset)};
  const std::optional<Point> place = largest_cut(formulation.coarse_mesh(), cuts);
  if (!place)
    return effects;
  effects.clause = fmt::format("the data jump inside a cell, as near {}. Give a mesh that follows the jump",
                               describe(*place, formulation.dim()));
  show_progress("Reference: solving again, for the effect of jumps inside cells");
  const bool are_all_mild = !parallel::any(!std::ranges::all_of(cuts.cells, &measure::CutCell::is_mild));
  for (const measure::Filling filling : {measure::Filling::lowest, measure::Filling::highest}) {
    const std::vector<double> changes = changes_by_filling(
        formulation, measure::with_cuts_filled(formulation, cuts, filling), seminorms, computed);
    for (int m = 0; m < seminorms.size(); ++m)
      effects.changes[m] = std::max(effects.changes[m], (are_all_mild ? mild_fraction : 1) * changes[m]);
  }
  return effects;
}

void add_cut_effects(const CutEffects& effects, const forms::Formulation& formulation,
                     const measure::Seminorms& seminorms, ComputedSolution& computed) {
  for (int m = 0; m < seminorms.size(); ++m) {
    const measure::Seminorm& seminorm = seminorms[m];
    ErrorEstimate& estimate = computed.estimates[m];
    if (estimate.absence)
      continue;
    if (effects.changes[m] > estimate.error)
      computed.shortfall = effects.clause;
    const double sensitivity = seminorm.order > 0 ? derivative_sensitivity : value_sensitivity;
    const double effect = effects.changes[m] + sensitivity * effects.relative_offset * estimate.size;
    const bool is_field_in_l2 =
        seminorm.kind == measure::SeminormKind::value && seminorm.quantity < count(formulation.fields());
    if (is_field_in_l2 && estimate.size > 0)
      computed.history.back().relative_l2_error += effect / estimate.size;
    if (std::isfinite(effect))
      estimate.error += effect;
    else
      estimate.absence = effects.clause;
  }
}

void withhold_doubtful_errors(const CutEffects& effects, std::vector<FieldErrors>& errors) {
  constexpr double max_relative_uncertainty = 0.5;
  if (!effects.clause)
    return;
  for (FieldErrors& quantity : errors)
    for (auto& [norm, error] : quantity.norms) {
      if (!error || !(error->uncertainty > max_relative_uncertainty * error->value))
        continue;
      error = Absence{fmt::format("it is at most about {:.2g}, and no more can be said, since {}",
                                  error->value + error->uncertainty, *effects.clause)};
      if (norm == Norm::c0)
        quantity.worst_point.clear();
    }
}

} // namespace pinncheck::reference
