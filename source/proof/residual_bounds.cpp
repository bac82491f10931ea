#include "proof/residual_bounds.h"

#include "enclosure/coefficient_range.h"
#include "measure/interfaces.h"
#include "proof/faces.h"
#include "proof/scalar_model.h"

namespace pinncheck::proof {
namespace {

enclosure::Enclosure supremum_over(const problem::Problem& problem, const mesh::CellsOrFaces& subcells,
                                   const enclosure::Enclosing& function,
                                   const enclosure::Stopping& stopping) {
  if (problem.evolution)
    return enclosure::enclose_supremum(problem.coarse_mesh, subcells, problem.evolution->span, function,
                                       stopping);
  return enclosure::enclose_supremum(problem.coarse_mesh, subcells, function, stopping);
}

/// All coarse cells. Nothing in a system of ODEs depends on the position, so there one end of the interval
/// stands for it.
mesh::CellsOrFaces domain_of(const problem::Problem& problem) {
  if (problem.variables().has_domain)
    return mesh::all_coarse_cells(problem.coarse_mesh);
  return std::vector{mesh::boundary_faces(problem.coarse_mesh).front()};
}

/// Of the values and normal fluxes at x, less those at x + shift, for x on the first of two periodic parts.
enclosure::Enclosure enclose_on_period(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                                       const mesh::Period& period, const enclosure::Stopping& stopping) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const enclosure::EnclosedFormula formula(ansatz, measure::periodic_rows(formulation, period));
  const auto mismatch = [&](const enclosure::EnclosedGeometry& face) {
    enclosure::EnclosedGeometry shifted = face;
    shifted.regions = &regions_beyond(coarse_mesh, face.on.as_face());
    for (int axis = 0; axis < coarse_mesh.dim(); ++axis)
      shifted.x[axis] = shifted.x[axis] + period.shift[axis];
    return enclosure::difference(formula(face), formula(shifted));
  };
  return supremum_over(formulation.problem, mesh::periodic_faces(coarse_mesh, period), mismatch, stopping);
}

/// Whether zero flux may be implied on all of a face, though a written condition holds on a part of it. That
/// is ruled out if the weight of each such condition is proven to be zero everywhere on the faces, or
/// nowhere.
bool may_imply_too_much(const forms::Formulation& formulation, int condition_set) {
  const std::vector<mesh::Subface> faces = enclosure::faces_of_set(formulation, condition_set);
  const auto may_hold_in_part = [&](Expr residual) {
    const Expr weight = forms::weight_of_condition(residual);
    if (!weight.has(uses::position | uses::normal | uses::time))
      return false;
    if (weight.has(uses::field | uses::time))
      return true;
    return !(enclosure::least_over(formulation.coarse_mesh(), faces, weight).value > 0) &&
           !says_nothing(formulation, condition_set, residual);
  };
  return std::ranges::any_of(formulation.boundary.written_beside_zero_flux(condition_set).value_or(Exprs{}),
                             may_hold_in_part);
}

/// Of the conditions and checks. A zero flux that may not be meant everywhere counts for the upper bound
/// only.
enclosure::Enclosure enclose_conditions(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                                        const enclosure::Stopping& stopping) {
  const forms::Boundary& boundary = formulation.boundary;
  enclosure::Enclosure all = enclose_on_boundary(formulation, ansatz, forms::measured_rows, stopping);
  std::map<const forms::BoundaryConditions*, Exprs> certain_rows;
  for (int set = 0; set < count(boundary.condition_sets); ++set)
    if (may_imply_too_much(formulation, set))
      certain_rows[&boundary.condition_sets[set]] = boundary.written_beside_zero_flux(set).value();
  if (certain_rows.empty())
    return all;
  const auto rows_of = [&](const forms::BoundaryConditions& conditions) {
    return certain_rows.contains(&conditions) ? certain_rows.at(&conditions)
                                              : forms::measured_rows(conditions);
  };
  all.lower = enclose_on_boundary(formulation, ansatz, rows_of, stopping).lower;
  return all;
}

} // namespace

enclosure::Enclosure enclose_residual(const problem::Problem& problem, const problem::Ansatz& ansatz,
                                      const enclosure::Stopping& stopping) {
  return supremum_over(problem, domain_of(problem), enclosure::EnclosedFormula(ansatz, problem.residuals()),
                       stopping);
}

enclosure::Enclosure enclose_initial(const problem::Problem& problem, const problem::Ansatz& ansatz,
                                     const enclosure::Stopping& stopping) {
  const problem::Evolution& evolution = problem.evolution.value();
  return enclosure::enclose_supremum(
      problem.coarse_mesh, domain_of(problem), {evolution.span.start, evolution.span.start},
      enclosure::EnclosedFormula(ansatz, evolution.initial_residuals()), stopping);
}

enclosure::Enclosure enclose_boundary(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                                      const enclosure::Stopping& stopping) {
  if (!formulation.problem.variables().has_domain)
    return {.lower = 0, .upper = 0};
  const std::vector<mesh::Period>& periods = formulation.coarse_mesh().input.periods;
  enclosure::Enclosure all = enclose_conditions(formulation, ansatz, stopping.part(1 + count(periods)));
  for (const mesh::Period& period : periods) {
    const enclosure::Enclosure mismatch =
        enclose_on_period(formulation, ansatz, period, stopping.part(count(periods)));
    all.lower = std::max(all.lower, mismatch.lower);
    if (mismatch.upper > all.upper) {
      all.upper = mismatch.upper;
      all.at = mismatch.at;
      all.time = mismatch.time;
    }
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
  return supremum_over(formulation.problem, mesh::boundary_faces(coarse_mesh), rows, stopping);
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
