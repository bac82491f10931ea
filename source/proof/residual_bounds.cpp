#include "proof/residual_bounds.h"

#include "measure/interfaces.h"
#include "proof/faces.h"
#include "proof/scalar_model.h"

namespace pinncheck::proof {
namespace {

/// Of the values and normal fluxes at x, less those at x + shift, for x on the first of two periodic parts.
enclosure::Enclosure enclose_on_period(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                                       const mesh::Period& period, const enclosure::Stopping& stopping) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const enclosure::EnclosedFormula formula(ansatz, measure::periodic_rows(formulation));
  const auto mismatch = [&](const enclosure::EnclosedGeometry& face) {
    enclosure::EnclosedGeometry shifted = face;
    shifted.regions = &regions_beyond(coarse_mesh, face.on.as_face());
    for (int axis = 0; axis < coarse_mesh.dim(); ++axis)
      shifted.x[axis] = shifted.x[axis] + period.shift[axis];
    return enclosure::difference(formula(face), formula(shifted));
  };
  return enclosure::enclose_supremum(coarse_mesh, mesh::periodic_faces(coarse_mesh, period), mismatch,
                                     stopping);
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
    const enclosure::Enclosure mismatch =
        enclose_on_period(formulation, ansatz, period, stopping.part(count(periods)));
    all.lower = std::max(all.lower, mismatch.lower);
    all.upper = std::max(all.upper, mismatch.upper);
    append(all.cover, mismatch.cover);
  }
  return all;
}

enclosure::Enclosure
enclose_on_boundary(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                    const std::function<Exprs(const forms::BoundaryConditions&)>& rows_of,
                    const enclosure::Stopping& stopping) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  std::vector<enclosure::EnclosedFormula> formulas;
  for (const forms::BoundaryConditions& conditions : formulation.boundary.condition_sets)
    formulas.emplace_back(ansatz, rows_of(conditions));
  const auto rows = [&](const enclosure::EnclosedGeometry& face) {
    return formulas[formulation.boundary.set_of(coarse_mesh, face.on.as_face())](face);
  };
  return enclosure::enclose_supremum(coarse_mesh, mesh::boundary_faces(coarse_mesh), rows, stopping);
}

enclosure::Enclosure enclose_dirichlet_residual(const forms::Formulation& formulation,
                                                const problem::Ansatz& ansatz,
                                                const enclosure::Stopping& stopping) {
  const auto rows_of = [](const forms::BoundaryConditions& conditions) {
    return is_dirichlet(conditions) ? Exprs{unknown() - dirichlet_value(conditions)} : Exprs{};
  };
  return enclose_on_boundary(formulation, ansatz, rows_of, stopping);
}

Expr natural_residual(const forms::DivergenceForm& form, const forms::BoundaryConditions& conditions) {
  return form.normal_flux(scalar_component) - natural_flux(conditions);
}

enclosure::Enclosure enclose_natural_residual(const forms::Formulation& formulation,
                                              const problem::Ansatz& ansatz,
                                              const enclosure::Stopping& stopping) {
  const auto rows_of = [&](const forms::BoundaryConditions& conditions) {
    return is_dirichlet(conditions) ? Exprs{} : Exprs{natural_residual(formulation.form, conditions)};
  };
  return enclose_on_boundary(formulation, ansatz, rows_of, stopping);
}

} // namespace pinncheck::proof
