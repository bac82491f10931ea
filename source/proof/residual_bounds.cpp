#include "proof/residual_bounds.h"

#include "measure/interfaces.h"
#include "support/containers.h"

namespace pinncheck::proof {
namespace {

enclosure::Enclosure enclose_on_period(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                                       const mesh::Period& period, const enclosure::Stopping& stopping) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const enclosure::EnclosedFormula formula(ansatz, measure::periodic_rows(formulation));
  std::vector<mesh::Subface> sides;
  for (const mesh::Subcell& box : mesh::all_coarse_cells(coarse_mesh))
    append(sides, mesh::periodic_faces(coarse_mesh, box, period));
  const auto misfit = [&](const enclosure::EnclosedGeometry& side) {
    enclosure::EnclosedGeometry twin = side;
    twin.regions =
        &coarse_mesh.input
             .cells
                 [coarse_mesh
                      .cells[mesh::neighbouring_coarse_face(coarse_mesh, side.on.as_face()).cell.coarse_cell]
                      .input_cell]
             .groups;
    for (int axis = 0; axis < coarse_mesh.dim(); ++axis)
      twin.x[axis] = twin.x[axis] + period.shift[axis];
    return enclosure::difference(formula(side), formula(twin));
  };
  return enclosure::enclose_supremum(coarse_mesh, sides, misfit, stopping);
}

} // namespace

enclosure::Enclosure enclose_residual(const problem::Problem& problem, const problem::Ansatz& ansatz,
                                      const enclosure::Stopping& stopping) {
  return enclosure::enclose_supremum(problem.coarse_mesh, mesh::all_coarse_cells(problem.coarse_mesh),
                                     enclosure::EnclosedFormula(ansatz, problem.residuals()), stopping);
}

enclosure::Enclosure enclose_boundary(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                                      const enclosure::Stopping& stopping) {
  const std::vector<mesh::Period>& periods = formulation.coarse_mesh().input.periods;
  enclosure::Enclosure all =
      enclose_on_boundary(formulation, ansatz, forms::measured_rows, stopping.part(1 + count(periods)));
  for (const mesh::Period& period : periods) {
    const enclosure::Enclosure own =
        enclose_on_period(formulation, ansatz, period, stopping.part(count(periods)));
    all.lower = std::max(all.lower, own.lower);
    all.upper = std::max(all.upper, own.upper);
    append(all.cover, own.cover);
  }
  return all;
}

enclosure::Enclosure
enclose_on_boundary(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                    const std::function<Exprs(const forms::BoundaryConditions&)>& rows_of,
                    const enclosure::Stopping& stopping) {
  std::vector<enclosure::EnclosedFormula> formulas;
  for (const forms::BoundaryConditions& rule : formulation.boundary.condition_sets)
    formulas.emplace_back(ansatz, rows_of(rule));
  const auto rows = [&](const enclosure::EnclosedGeometry& side) {
    return formulas[formulation.boundary.set_of(formulation.coarse_mesh(), side.on.as_face())](side);
  };
  return enclosure::enclose_supremum(formulation.coarse_mesh(),
                                     mesh::boundary_faces(formulation.coarse_mesh()), rows, stopping);
}

Exprs value_misfit(const forms::BoundaryConditions& rule) {
  return rule.dirichlet_values.empty() ? Exprs{} : Exprs{field(0) - rule.dirichlet_values[0]};
}

Exprs flux_misfit(const forms::DivergenceForm& form, const forms::BoundaryConditions& rule) {
  return rule.dirichlet_values.empty() ? Exprs{form.normal_flux(0) - rule.flux[0]} : Exprs{};
}

} // namespace pinncheck::proof
