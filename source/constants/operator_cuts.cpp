#include "constants/operator_cuts.h"

#include "expression/calculus.h"
#include "mesh/mapped_points.h"
#include "support/parallel.h"

#include <set>

namespace pinncheck::constants {
namespace {

/// Relative to a cell. A jump within 1e-5 of a cell from a face counts as followed, so in much smaller leaves
/// a film would be misplaced unnoticed.
constexpr double smallest_leaf = 1.0 / 4096;

/// It has the coefficients of `term`, and no load.
Expr homogeneous_part(Expr term) {
  Expr sum;
  for (const Symbol& symbol : symbols_of({term}, Symbol::Kind::field))
    sum = sum + derivative(term, Expr(symbol)) * Expr(symbol);
  return sum;
}

forms::Formulation without_loads(forms::Formulation formulation) {
  const auto strip = [](Exprs& terms) {
    std::transform(terms.begin(), terms.end(), terms.begin(), homogeneous_part);
  };
  strip(formulation.form.source);
  for (Exprs& flux : formulation.form.flux)
    strip(flux);
  for (forms::BoundaryConditions& rule : formulation.boundary.condition_sets)
    strip(rule.flux);
  return formulation;
}

} // namespace

OperatorCuts find_operator_cuts(const forms::Formulation& formulation,
                                const fem::Triangulation& triangulation) {
  OperatorCuts cuts{measure::find_cuts(without_loads(formulation), triangulation.active_cells())};
  cuts.own.misfit = parallel::max(cuts.own.misfit);
  std::vector<Point> places;
  if (!cuts.own.cells.empty())
    places.push_back(mesh::mapped_quadrature(formulation.coarse_mesh(), cuts.own.cells[0].on, gauss(1)).x[0]);
  places = parallel::gather(places);
  if (!places.empty())
    cuts.place = places[0];
  return cuts;
}

void grade_to_cuts(fem::Triangulation& triangulation, const forms::Formulation& formulation,
                   double most_leaves) {
  const forms::Formulation operator_alone = without_loads(formulation);
  while (!triangulation.is_uniform()) {
    std::set<mesh::Subcell> cut_leaves;
    for (const measure::CutCell& cut : measure::find_cuts(operator_alone, triangulation.active_cells()).cells)
      cut_leaves.insert({cut.on.cell.coarse_cell, cut.on.cell.lower, cut.on.cell.size});
    std::vector<bool> marked;
    for (const mesh::Subcell& leaf : triangulation.active_cells())
      marked.push_back(cut_leaves.contains(leaf) && leaf.size > smallest_leaf &&
                       triangulation.can_refine(leaf));
    const double chosen = parallel::sum(static_cast<double>(std::count(marked.begin(), marked.end(), true)));
    if (chosen == 0 ||
        static_cast<double>(triangulation.n_global_active_cells()) + chosen * (1 << formulation.dim()) >
            most_leaves)
      return;
    triangulation.refine(marked);
  }
}

} // namespace pinncheck::constants
