#include "proof/common/residual_bounds.h"

#include "enclosure/coefficient_range.h"
#include "enclosure/inlined_quotients.h"
#include "measure/interfaces.h"
#include "proof/common/conditions.h"
#include "proof/common/faces.h"
#include "proof/common/scalar_model.h"

namespace pinncheck::proof {
namespace {

namespace effort {
/// For the mismatch of coefficients. It is mostly rounding, and only its order of magnitude matters.
constexpr double mismatch_gap = 2;
constexpr double mismatch_seconds = 10;
constexpr int mismatch_order = 8;
} // namespace effort

enclosure::Enclosure supremum_over(const problem::Problem& problem, const mesh::CellsOrFaces& subcells,
                                   const enclosure::Enclosing& function,
                                   const enclosure::Stopping& stopping) {
  return enclosure::enclose_supremum(problem.coarse_mesh, at_all_times(problem, subcells), function,
                                     stopping);
}

mesh::CellsOrFaces domain_of(const problem::Problem& problem) {
  return as_domain(problem, mesh::all_coarse_cells(problem.coarse_mesh));
}

/// The rows of `formula` at x, less those at x + shift, for x on the first of two periodic parts. The
/// arguments must outlive the result.
enclosure::Enclosing mismatch_of(const mesh::CoarseMesh& coarse_mesh,
                                 const enclosure::EnclosedFormula& formula, const mesh::Period& period) {
  return [&](const enclosure::EnclosedGeometry& face) {
    enclosure::EnclosedGeometry shifted = face;
    shifted.regions = &regions_beyond(coarse_mesh, face.on.as_face());
    for (int axis = 0; axis < coarse_mesh.dim(); ++axis)
      shifted.x[axis] = shifted.x[axis] + period.shift[axis];
    return enclosure::difference(formula(face), formula(shifted));
  };
}

/// Of the mismatch of the values and normal fluxes.
enclosure::Enclosure enclose_on_period(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                                       const mesh::Period& period, const enclosure::Stopping& stopping) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const enclosure::EnclosedFormula formula(ansatz, measure::periodic_rows(formulation, period));
  return supremum_over(formulation.problem, mesh::periodic_faces(coarse_mesh, period),
                       mismatch_of(coarse_mesh, formula, period), stopping);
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

enclosure::Enclosure enclose_at_start(const problem::Problem& problem, const problem::Ansatz& ansatz,
                                      const Exprs& rows, const enclosure::Stopping& stopping) {
  const enclosure::Subspan start = enclosure::Subspan{problem.evolution.value().span}.first_instant();
  return enclosure::enclose_supremum(problem.coarse_mesh, enclosure::prisms_over(domain_of(problem), start),
                                     enclosure::EnclosedFormula(ansatz, rows), stopping);
}

enclosure::Enclosure enclose_initial(const problem::Problem& problem, const problem::Ansatz& ansatz,
                                     const enclosure::Stopping& stopping) {
  return enclose_at_start(problem, ansatz, problem.evolution.value().initial_residuals(), stopping);
}

double bound_periodic_mismatch(const problem::Problem& problem, const Exprs& coefficients) {
  if (!any_has(coefficients, uses::position | uses::region))
    return 0;
  const mesh::CoarseMesh& coarse_mesh = problem.coarse_mesh;
  const enclosure::EnclosedFormula formula({}, coefficients);
  double largest = 0;
  for (const mesh::Period& period : coarse_mesh.input.periods) {
    const enclosure::Enclosure mismatch = enclosure::enclose_supremum(
        coarse_mesh, at_all_times(problem, mesh::periodic_faces(coarse_mesh, period)),
        mismatch_of(coarse_mesh, formula, period),
        {effort::mismatch_gap, enclosure::deadline_in(effort::mismatch_seconds)}, effort::mismatch_order);
    largest = std::max(largest, mismatch.upper);
  }
  return largest;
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
    formulas.emplace_back(enclosure::with_inlined_quotients(ansatz), rows_of(conditions))
        .allow_bounded_quotients(coarse_mesh);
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
