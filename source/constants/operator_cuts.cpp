#include "constants/operator_cuts.h"

#include "constants/acceptance.h"
#include "expression/calculus.h"
#include "mesh/mapped_points.h"
#include "support/parallel.h"

#include <fmt/format.h>

#include <set>

namespace pinncheck::constants {
namespace {

/// Relative to the coarse cell. A jump within 1e-5 of a face counts as lying on it, so in much smaller cells
/// a film would be misplaced unnoticed.
constexpr double min_cut_cell_size = 1.0 / 4096;

/// An expression that has the coefficients of `term`, and no load.
Expr homogeneous_part(Expr term) {
  Expr sum;
  for (const Symbol& symbol : symbols_of({term}, Symbol::Kind::field))
    sum = sum + derivative(term, Expr(symbol)) * Expr(symbol);
  return sum;
}

forms::Formulation without_loads(forms::Formulation formulation) {
  const auto remove_loads = [](Exprs& terms) {
    for (Expr& term : terms)
      term = homogeneous_part(term);
  };
  remove_loads(formulation.form.source);
  for (Exprs& flux : formulation.form.flux)
    remove_loads(flux);
  for (forms::BoundaryConditions& conditions : formulation.boundary.condition_sets)
    remove_loads(conditions.flux);
  return formulation;
}

void allow_for_filling(Conclusion& found, const Conclusion& filled, const std::string& place) {
  Estimate& estimate = found.estimate;
  if (filled.is_positive != found.is_positive)
    found.is_positive.reset();
  const double shift = std::abs(filled.estimate.value - estimate.value);
  const bool is_confirmed =
      !filled.absence && shift <= std::max(figure_tolerance * std::abs(estimate.value), estimate.uncertainty);
  // A reason that no mesh would mend is the better one to give.
  const bool has_final_reason = found.absence && found.is_settled;
  if (!is_confirmed && !has_final_reason)
    found.absence = fmt::format(
        "the coefficients jump inside a cell, as near {}. Give a mesh that follows the jump", place);
  estimate.uncertainty = std::max(estimate.uncertainty, shift + filled.estimate.uncertainty);
}

} // namespace

OperatorCuts find_operator_cuts(const forms::Formulation& formulation,
                                const std::vector<mesh::Subcell>& active_cells) {
  OperatorCuts cuts{.local = measure::find_cuts(without_loads(formulation), active_cells)};
  cuts.local.relative_offset = parallel::max(cuts.local.relative_offset);
  std::vector<Point> centres;
  if (!cuts.local.cells.empty())
    centres = mesh::mapped_quadrature(formulation.coarse_mesh(), cuts.local.cells.front().on, gauss(1)).x;
  centres = parallel::gather(centres);
  if (!centres.empty())
    cuts.example = centres.front();
  return cuts;
}

std::vector<bool> cut_cells_to_halve(const forms::Formulation& formulation,
                                     const std::vector<mesh::Subcell>& active_cells) {
  const measure::Cuts cuts = measure::find_cuts(without_loads(formulation), active_cells);
  std::set<mesh::Subcell> cut_cells;
  for (const measure::CutCell& cut : cuts.cells)
    cut_cells.insert(cut.on.cell);
  std::vector<bool> marks;
  for (const mesh::Subcell& cell : active_cells)
    marks.push_back(cell.size > min_cut_cell_size && cut_cells.contains(cell));
  return marks;
}

OperatorConclusions allowing_for_cuts(OperatorConclusions found,
                                      const std::array<OperatorConclusions, 2>& fillings,
                                      const std::string& place) {
  for (const OperatorConclusions& filled : fillings) {
    allow_for_filling(found.alpha, filled.alpha, place);
    allow_for_filling(found.continuity, filled.continuity, place);
    allow_for_filling(found.inf_sup, filled.inf_sup, place);
  }
  // An indefinite operator may pass through a resonance between the two fillings.
  if (found.alpha.is_positive != true && found.inf_sup.is_positive == true &&
      !(found.inf_sup.estimate.value > found.inf_sup.estimate.uncertainty))
    found.inf_sup.is_positive.reset();
  return found;
}

OperatorConclusions allowing_for_offset(OperatorConclusions found, double relative_offset) {
  // The relative change in a constant over that in a material's width. An eigenvalue is like width^-2 where
  // one material fills the domain, which gives 2. The rest is an empirical margin.
  constexpr double sensitivity = 10;
  for (Conclusion* conclusion : {&found.alpha, &found.continuity, &found.inf_sup})
    if (std::isfinite(conclusion->estimate.value))
      conclusion->estimate.uncertainty +=
          sensitivity * relative_offset * std::abs(conclusion->estimate.value);
  return found;
}

} // namespace pinncheck::constants
