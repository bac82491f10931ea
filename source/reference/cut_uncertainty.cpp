#include "reference/cut_uncertainty.h"

#include "measure/cut_cells.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <fmt/format.h>

namespace pinncheck::reference {
namespace {

/// A rule that sees both sides of a step misplaces it by at most half of its largest weight, which is 0.22 of
/// the cell for the coarsest rule in use. One of the two fillings moves the step by at least half a cell.
constexpr double mild_fraction = 0.45;

/// The change that a shift of an interface makes, over the shift and the solution's size, each relative. That
/// of a gradient's norm is the larger, as the sliver holds the whole kink.
constexpr double value_sensitivity = 10;
constexpr double derivative_sensitivity = 100;

/// For each measure: how far the solution moves. It is infinite if there is none any more.
std::vector<double> change_by_filling(const forms::Formulation& formulation,
                                      const measure::Seminorms& seminorms, const Reference& reference,
                                      const measure::Cuts& cuts, int end) {
  const fem::Solution& solution = reference.solution;
  std::vector<double> changes(seminorms.size(), HUGE_VAL);
  fem::SolveSettings settings;
  if (!formulation.is_linear)
    settings.start = fem::as_function(solution.fields);
  fem::Solution filled;
  try {
    filled = fem::solve_on(measure::with_cuts_filled(formulation, cuts, end), *reference.triangulation,
                           solution.degree, settings);
  } catch (const ComputationError&) {
    return changes;
  }
  const Differences differences = compare_levels(formulation, seminorms, {filled, solution}, true);
  for (int m = 0; m < seminorms.size(); ++m)
    changes[m] = total(differences.latest, m, seminorms.all()[m].kind);
  return changes;
}

/// Collective. Where the largest cut cell lies; nothing if there is none.
std::optional<Point> largest_cut(const mesh::CoarseMesh& coarse_mesh, const measure::Cuts& cuts) {
  struct Place {
    double size = 0;
    Point at = {};
  };
  const auto is_smaller = [](const Place& a, const Place& b) {
    return std::tie(a.size, a.at) < std::tie(b.size, b.at);
  };
  Place own;
  for (const measure::CutCell& cut : cuts.cells)
    own = std::max(own,
                   {mesh::longest_edge(coarse_mesh, cut.on),
                    mesh::mapped_quadrature(coarse_mesh, cut.on, gauss(1)).x[0]},
                   is_smaller);
  const std::vector<Place> all = parallel::gather(std::vector{own});
  const Place largest = *std::max_element(all.begin(), all.end(), is_smaller);
  return largest.size > 0 ? std::optional(largest.at) : std::nullopt;
}

/// Collective. For each measure: what the cut cells can do.
std::vector<double> effects_of(const measure::Cuts& cuts, const forms::Formulation& formulation,
                               const measure::Seminorms& seminorms, const Reference& reference) {
  show_progress("Reference: solving with the cut cells filled");
  const bool is_mild = !parallel::any(std::any_of(cuts.cells.begin(), cuts.cells.end(),
                                                  [](const measure::CutCell& cut) { return !cut.is_mild; }));
  std::vector<double> effects(seminorms.size());
  for (int end = 0; end < 2; ++end) {
    const std::vector<double> changes = change_by_filling(formulation, seminorms, reference, cuts, end);
    for (int m = 0; m < seminorms.size(); ++m)
      effects[m] = std::max(effects[m], (is_mild ? mild_fraction : 1) * changes[m]);
  }
  return effects;
}

} // namespace

std::string allow_for_cuts(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                           Reference& reference) {
  const measure::Cuts cuts = measure::find_cuts(formulation, reference.solution.fields.active_cells);
  const double misfit = parallel::max(cuts.misfit);
  const std::optional<Point> place = largest_cut(formulation.coarse_mesh(), cuts);
  std::vector<double> effects(seminorms.size());
  std::string clause;
  if (place) {
    effects = effects_of(cuts, formulation, seminorms, reference);
    clause = fmt::format("the data jump inside a cell, as near {}. Give a mesh that follows the jump",
                         describe(*place, formulation.dim()));
  }
  for (int m = 0; m < seminorms.size(); ++m) {
    const measure::Seminorm& measure = seminorms.all()[m];
    ErrorEstimate& accuracy = reference.estimates[m];
    const double sensitivity = measure.order > 0 ? derivative_sensitivity : value_sensitivity;
    const double effect = effects[m] + sensitivity * misfit * accuracy.size;
    if (!accuracy.absence.empty())
      continue;
    if (effects[m] > accuracy.error)
      reference.shortfall = clause;
    if (measure.kind == measure::SeminormKind::value && measure.quantity < count(formulation.fields()) &&
        accuracy.size > 0)
      reference.history.back().error += effect / accuracy.size;
    if (std::isfinite(effect))
      accuracy.error += effect;
    else
      accuracy.absence = clause;
  }
  return clause;
}

void withhold_if_cut(const std::string& cut, std::vector<QuantityErrors>& errors) {
  constexpr double largest_uncertainty = 0.5;
  for (QuantityErrors& quantity : errors)
    for (NormError& norm : quantity.norms)
      if (!cut.empty() && norm.absence.empty() && norm.uncertainty > largest_uncertainty * norm.value)
        norm.absence = fmt::format("it is at most about {:.2g}, and no more can be said, since {}",
                                   norm.value + norm.uncertainty, cut);
}

} // namespace pinncheck::reference
