#include "proof/stationary/error_bounds.h"

#include "fem/solution.h"
#include "proof/common/attempt.h"
#include "proof/reconstruction/best_surrogate.h"
#include "proof/stationary/classes.h"
#include "reference/approximation.h"
#include "reference/first_mesh.h"
#include "support/parallel.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

namespace effort {
/// Dörfler's fraction of the squared majorant. It is high, since each step encloses all cells anew.
constexpr double doerfler_fraction = 0.9;
/// The lifting depends on the largest misfit of the Dirichlet values, so all cells with this fraction of that
/// are refined, unless their misfit is below the second fraction of the solution's size.
constexpr double misfit_fraction = 0.125;
constexpr double negligible_misfit = 1e-9;
/// On a mesh of many cells the first step takes a lower degree, so that it is cheap and tells what the next
/// would cost.
constexpr double max_first_dofs = 3e4;
constexpr int min_degree = 2;

/// A step that gains this factor shows a smooth solution, for which a higher degree pays. Beyond this degree
/// the flux, which has two more, would exceed the highest order of a Taylor model.
constexpr double smooth_gain = 2.5;
constexpr int max_degree = 6;
} // namespace effort

/// Collective. For each of this rank's active cells: whether it is among those that make up most of the
/// majorant, or those that miss the Dirichlet values most. `sizes` are those of the reconstruction's cells.
reference::Marks mark_cells(const reference::HpMesh& hp_mesh, const Reconstruction& reconstruction,
                            const std::vector<Term>& terms, const std::vector<Sizes>& sizes) {
  const fem::ActiveCellIndex& index = reconstruction.index();
  const double max_misfit = std::ranges::max(reconstruction.derivative_misfits());
  reference::Marks marks;
  std::vector<double> indicators;
  for (const mesh::Subcell& cell : hp_mesh.active_cells()) {
    const double misfit = reconstruction.derivative_misfits()[index.at(cell)];
    marks.push_back(misfit > effort::misfit_fraction * max_misfit &&
                    misfit * cell.size > effort::negligible_misfit * reconstruction.scale());
    constexpr double huge_size = 1e100;
    indicators.push_back(std::pow(std::min(weighted_size(terms, sizes[index.at(cell)]), huge_size), 2));
  }
  hp_mesh.mark_largest(indicators, effort::doerfler_fraction, marks);
  return marks;
}

/// Collective. Takes the next step, given the factor by which the last one lowered the majorant. Returns
/// false if there would be too many DoFs.
bool try_refine(reference::HpMesh& hp_mesh, const reference::Marks& marks, double gain) {
  if (gain > effort::smooth_gain && hp_mesh.degree() < effort::max_degree && hp_mesh.try_raise_degree())
    return true;
  if (hp_mesh.predicted_dofs_after_halving(hp_mesh.n_marked(marks)) > hp_mesh.limits().max_dofs)
    return false;
  hp_mesh.halve(marks);
  hp_mesh.rebalance();
  return true;
}

/// Collective.
Reconstruction reconstruct(const Majorant& majorant, const AuxiliarySolver& solver,
                           const reference::HpMesh& hp_mesh) {
  const DivergenceSystem& system = majorant.system;
  fem::PiecewisePolynomial solution;
  try {
    solution = solver(hp_mesh.triangulation(), hp_mesh.degree());
  } catch (const ComputationError& error) {
    throw enclosure::Unproven(fmt::format("no auxiliary solution was found ({})", error.what()));
  }
  // On cells that are not affine, a solution in H(curl) is stored with a higher degree than that of its
  // elements.
  const int degree = static_cast<int>(parallel::max(solution.pieces.empty() ? 0 : solution.pieces[0].degree));
  solution = fem::gathered(solution, system.dim(), degree, system.problem->components());
  if (majorant.functions_of)
    parallel::together([&] { solution = majorant.functions_of(system, solution); });
  return {system, draft_of(system, std::move(solution), majorant.eigenvalue)};
}

/// Collective. The refinement loop. It keeps `best` up to date, so that a step may fail.
void refine(const forms::Formulation& formulation, const Majorant& majorant, const AuxiliarySolver& solver,
            BestSurrogate& best) {
  reference::HpMesh hp_mesh(formulation, reference::refinement_limits(formulation));
  reference::resolve_data(hp_mesh, formulation);
  const bool may_choose_degree = !formulation.problem.file.discretization.degree;
  while (may_choose_degree && hp_mesh.degree() > effort::min_degree &&
         hp_mesh.predicted_dofs(hp_mesh.degree()) > effort::max_first_dofs)
    hp_mesh.set_degree(hp_mesh.degree() - 1);
  reference::Marks marks;
  const auto assess = [&](const Surrogate& surrogate, double precision) {
    const std::vector<Sizes> by_cell = sizes_by_cell(surrogate[0], majorant.terms, precision);
    marks = mark_cells(hp_mesh, surrogate[0], majorant.terms, by_cell);
    const Sizes sizes = sum_of(by_cell);
    return Assessment{weighted_size(majorant.terms, sizes),
                      attempt([&] { return majorant.conclude(surrogate[0], sizes); })};
  };
  while (true) {
    const auto start = std::chrono::steady_clock::now();
    Surrogate surrogate;
    surrogate.push_back(reconstruct(majorant, solver, hp_mesh));
    const std::string label =
        fmt::format("of degree {} on {} cells", hp_mesh.degree(), surrogate[0].active_cells().size());
    best.consider(std::move(surrogate), assess, label);
    if (best.is_done(start) || !try_refine(hp_mesh, marks, best.gain()))
      return;
  }
}

} // namespace

AuxiliarySolver auxiliary_solver(const forms::Formulation& formulation, const problem::Ansatz& ansatz) {
  return [&](const fem::Triangulation& triangulation, int degree) {
    return fem::solve_on(formulation, triangulation, degree,
                         {.further_starts = {reference::as_function(ansatz)}})
        .fields;
  };
}

ErrorBounds bound_stationary_errors(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                                    const enclosure::Stopping& stopping, const AuxiliarySolver& solver) {
  const Expected<ErrorBounds> bounds = attempt([&] {
    const Majorant majorant = stationary_majorant(formulation);
    BestSurrogate best(majorant.distances, ansatz, stopping);
    return best.bounds(failure_of([&] { refine(formulation, majorant, solver, best); }));
  });
  return bounds ? *bounds : ErrorBounds{.why_no_other = bounds.reason()};
}

} // namespace pinncheck::proof
