#include "proof/common/conditions.h"

#include "enclosure/branch_and_bound.h"
#include "enclosure/coefficient_range.h"
#include "expression/calculus.h"
#include "expression/continuity.h"
#include "fem/solution.h"
#include "forms/flux_match.h"
#include "numerics/linear_conditions.h"
#include "proof/common/faces.h"
#include "proof/common/residual_bounds.h"
#include "support/containers.h"

namespace pinncheck::proof {
namespace {

namespace effort {
/// The search in `vanishes_on` ends at `gap` times a lower bound plus `slack`. So it ends
/// below the tolerance if the coefficient is zero. It must resolve nine digits, and takes the highest order.
constexpr double gap = 2;
constexpr double slack = 9e-10;
constexpr int taylor_order = 8;
constexpr double seconds = 20;
/// For the size of data, of which the order of magnitude will do.
constexpr double size_seconds = 1;
/// Turns "positive" into "not negative", which is what `least_over` works for.
constexpr double min_leading_coefficient = 1e-100;
static_assert(min_leading_coefficient > 0);
} // namespace effort

constexpr auto changes_its_kind = "a condition may change its kind within a face of the mesh, as from "
                                  "Dirichlet to Neumann; give each kind its own part of the boundary";

/// For a scalar problem: whether the residual of a condition can be solved, all over its faces, for u if it
/// is a Dirichlet condition, and else for the normal derivative. The kind itself was found at one point of
/// each face.
bool keeps_its_kind(const forms::Formulation& formulation, int condition_set, Expr residual) {
  const bool gives_value = !formulation.boundary.condition_sets[condition_set].dirichlet_values.empty();
  const Expr leading = gives_value ? derivative(residual, field(0))
                                   : forms::by_normal_derivative(residual, 0, formulation.dim());
  if (gives_value && residual.has(uses::field_derivative))
    return false;
  return never_vanishes(formulation.problem, enclosure::faces_of_set(formulation, condition_set), leading);
}

/// Zero flux takes the place of what the imposed rows leave open. That is wrong if a written row was left out
/// because it says nothing new at one point of a face, and does say something at another. So where there is
/// zero flux, each written row must be imposed, or be proven to say nothing at all.
///
/// A row that is left out in favour of other written ones does no harm: a solution meets them all.
void check_no_hidden_condition(const forms::Formulation& formulation, int set) {
  for (const Expr& residual : formulation.boundary.written_beside_zero_flux(set).value_or(Exprs{}))
    if (!contains(formulation.boundary.condition_sets[set].imposed, residual) &&
        !says_nothing(formulation, set, residual))
      throw enclosure::Unproven("a condition may hold on only a part of a face, or is not imposed where zero "
                                "flux is; write one condition for each component there");
}

void check_scalar_set(const forms::Formulation& formulation, int set) {
  for (const Expr& residual : formulation.boundary.condition_sets[set].imposed)
    if (!keeps_its_kind(formulation, set, expanded(residual)))
      throw enclosure::Unproven(changes_its_kind);
}

/// The combination of values, or else of normal fluxes, that a row of a condition gives.
LinearConditions<Expr>::Row direction_of(const forms::Formulation& formulation, Expr residual) {
  if (expanded(residual).has(uses::field_derivative))
    return {forms::match_flux(residual, formulation.form).direction};
  LinearConditions<Expr>::Row row;
  for (int c = 0; c < formulation.components(); ++c)
    row.direction.push_back(derivative(expanded(residual), field(c)));
  return row;
}

/// The written rows that are imposed were found to be independent at one point of each face. They must be so
/// everywhere.
void check_system_set(const forms::Formulation& formulation, int set) {
  const problem::Problem& problem = formulation.problem;
  const forms::BoundaryConditions& conditions = formulation.boundary.condition_sets[set];
  const std::vector<mesh::Subface> faces = enclosure::faces_of_set(formulation, set);
  LinearConditions<Expr> essential;
  LinearConditions<Expr> natural;
  Exprs inverse_lengths;
  for (int k = 0; k < conditions.n_essential + conditions.n_natural; ++k) {
    if (k < conditions.n_essential && expanded(conditions.imposed[k]).has(uses::field_derivative))
      throw enclosure::Unproven(changes_its_kind);
    LinearConditions<Expr>& taken = k < conditions.n_essential ? essential : natural;
    taken.add(direction_of(formulation, conditions.imposed[k]));
    inverse_lengths.push_back(1.0 / LinearConditions<Expr>::inner(taken.rows.back(), taken.rows.back()));
  }
  const enclosure::Stopping until_finite{.deadline = enclosure::deadline_in(effort::seconds),
                                         .slack = std::numeric_limits<double>::max()};
  if (any_has(inverse_lengths, uses::field) ||
      !std::isfinite(enclosure::enclose_supremum(problem.coarse_mesh, at_all_times(problem, faces),
                                                 enclosure::EnclosedFormula({}, inverse_lengths),
                                                 until_finite)
                         .upper))
    throw enclosure::Unproven(changes_its_kind);
}

/// Throws Unproven if a written condition may fix a constant that is taken to be free.
void check_free_constants(const forms::Formulation& formulation) {
  for (const int c : fem::mean_free_components(formulation))
    for (const problem::Condition& condition : formulation.problem.conditions.all)
      for (const Expr& residual : condition.residual)
        if (!condition.is_check && !derivative(expanded(residual), field(c)).is(0))
          throw enclosure::Unproven(
              "the solution seems to be unique only up to a constant, but a condition that is not imposed on "
              "the finite element solution may fix that constant");
}

} // namespace

bool never_vanishes(const problem::Problem& problem, const mesh::CellsOrFaces& on, Expr coefficient) {
  const Expr margin = call(Op::abs, coefficient) - effort::min_leading_coefficient;
  return !coefficient.has(uses::field) && enclosure::least_over(problem, on, margin).value >= 0;
}

bool vanishes_on(const problem::Problem& problem, const mesh::CellsOrFaces& faces, const Exprs& ratios) {
  if (std::ranges::all_of(ratios, [](Expr ratio) { return ratio.is(0); }))
    return true;
  if (any_has(ratios, uses::field))
    return false;
  const enclosure::Enclosure size = enclosure::enclose_supremum(
      problem.coarse_mesh, at_all_times(problem, faces), enclosure::EnclosedFormula({}, ratios),
      {.gap = effort::gap, .deadline = enclosure::deadline_in(effort::seconds), .slack = effort::slack},
      effort::taylor_order);
  return is_cancelled(size.upper);
}

bool is_cancelled(double size) {
  return size < assumed::max_cancelled_coefficient;
}

double proven_size(const problem::Problem& problem, const Exprs& data) {
  const enclosure::Enclosure size = enclosure::enclose_supremum(
      problem.coarse_mesh, at_all_times(problem, mesh::all_coarse_cells(problem.coarse_mesh)),
      enclosure::EnclosedFormula({}, data),
      {.gap = effort::gap, .deadline = enclosure::deadline_in(effort::size_seconds)});
  return std::max(size.lower, effort::min_leading_coefficient);
}

bool is_periodic_datum(const problem::Problem& problem, Expr datum) {
  if (problem.coarse_mesh.input.periods.empty() || !datum.has(uses::position | uses::region))
    return true;
  return !datum.has(uses::field) &&
         is_cancelled(bound_periodic_mismatch(problem, {datum / proven_size(problem, {datum})}));
}

bool may_jump_in_space(Expr coefficient) {
  const Expr at_one_time = fold(coefficient, [](Expr node, const Exprs& arguments) {
    const bool is_of_time_alone =
        node.has(uses::time) && !node.has(uses::position | uses::region | uses::field);
    return is_of_time_alone ? Expr(Symbol{Symbol::Kind::parameter}) : rebuilt(node, arguments);
  });
  return may_jump(at_one_time) && !is_continuous_everywhere(coefficient);
}

bool says_nothing(const forms::Formulation& formulation, int condition_set, Expr residual) {
  const Expr weight = forms::weight_of_condition(residual);
  const std::vector<mesh::Subface> faces = enclosure::faces_of_set(formulation, condition_set);
  return is_affine(residual) && enclosure::least_over(formulation.problem, faces, -weight).value >= 0;
}

void check_weak_form(const forms::Formulation& formulation) {
  if (formulation.obstacle)
    throw enclosure::Unproven("the problem has no weak form");
  if (formulation.form.is_piecewise)
    throw enclosure::Unproven("an expression in u that may jump is differentiated");
}

void check_divergence_form(const forms::Formulation& formulation) {
  check_weak_form(formulation);
  const forms::DivergenceForm& form = formulation.form;
  if (form.highest_order() > 2)
    throw enclosure::Unproven(
        "an equation is of order three or four, and the proofs cover second order at most");
  if (!form.eliminated.empty() || form.has_moved_equations || formulation.crossed ||
      !formulation.side_conditions.empty())
    throw enclosure::Unproven(
        "the equations are in mixed form, or an equation is not listed under the field that it determines");
  if (!form.axes.empty())
    throw enclosure::Unproven(
        "the equation degenerates on an axis of symmetry, which the proofs do not cover");
  const auto is_gauge = [](const forms::PointConstraint& constraint) {
    return constraint.use == forms::PointConstraint::Use::gauge;
  };
  if (!formulation.problem.loaded_points.empty() ||
      !std::ranges::all_of(formulation.point_constraints, is_gauge))
    throw enclosure::Unproven("the method does not cover point loads and conditions at points");
  // The divergence form came from the product rule, with these factors.
  for (const Expr& factor : form.outer_factors)
    if (may_jump_in_space(factor) || !is_periodic_datum(formulation.problem, factor))
      throw enclosure::Unproven("a coefficient that may jump stands outside div");
  for (const Expr& divisor : form.divisors)
    if (!never_vanishes(formulation.problem, mesh::all_coarse_cells(formulation.coarse_mesh()), divisor))
      throw enclosure::Unproven("the coefficient of the second derivatives may vanish");
}

void check_conditions(const forms::Formulation& formulation) {
  for (int set = 0; set < count(formulation.boundary.condition_sets); ++set) {
    const forms::BoundaryConditions& conditions = formulation.boundary.condition_sets[set];
    // A zero flux that is implied is as linear as the flux.
    if (!std::ranges::all_of(conditions.imposed, is_affine))
      throw enclosure::Unproven("a boundary condition or a flux is nonlinear");
    if (formulation.components() == 1)
      check_scalar_set(formulation, set);
    else
      check_system_set(formulation, set);
    check_no_hidden_condition(formulation, set);
  }
  check_free_constants(formulation);
}

} // namespace pinncheck::proof
