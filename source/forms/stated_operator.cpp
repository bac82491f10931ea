#include "forms/stated_operator.h"

#include "expression/calculus.h"
#include "forms/natural_norm.h"
#include "forms/typed_boundary.h"
#include "problem/point_loads.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::forms {
namespace {

/// The highest order of a derivative in the terms that couple a field to its own test functions: that of the
/// trial and the test function together. Nothing if there are none.
std::optional<int> diagonal_order(const Exprs& integrands, const Field& unknown) {
  std::optional<int> order;
  for (const Expr& integrand : integrands)
    for (const BilinearTerm& term : bilinear_terms(integrand))
      if (unknown.has_component(term.trial.index) && unknown.has_component(term.test.index))
        order = std::max(order.value_or(0), term.order());
  return order;
}

/// A field that the form does not couple to itself is a multiplier, unless all are such.
std::vector<Block> typed_blocks(const Formulation& formulation) {
  if (has_stated_blocks(formulation))
    return formulation.form.blocks;
  const problem::Problem& problem = formulation.problem;
  const auto is_multiplier = [&](const Field& unknown) {
    return !diagonal_order(problem.typed_integrands(), unknown);
  };
  const bool has_primal_field = !std::ranges::all_of(problem.fields(), is_multiplier);
  std::vector<Block> blocks;
  for (const Field& unknown : problem.fields()) {
    const Role role = has_primal_field && is_multiplier(unknown) ? Role::multiplier : Role::primal;
    const int order = diagonal_order({problem.typed_form.value().in_cells}, unknown) == 4 ? 4 : 2;
    for (int c = unknown.first; c < unknown.first + unknown.size; ++c)
      blocks.push_back({.first = c, .role = role, .order = order});
  }
  return blocks;
}

mesh::Location location_of(const problem::Problem& problem, const Point& x) {
  return mesh::locate(problem.coarse_mesh, {x})[0].value();
}

StatedOperator typed_operator(const Formulation& formulation) {
  const problem::Problem& problem = formulation.problem;
  const problem::TypedForm& typed = problem.typed_form.value();
  StatedOperator stated{.problem = {.coarse_mesh = problem.coarse_mesh,
                                    .fields = problem.fields(),
                                    .blocks = typed_blocks(formulation),
                                    .form = cell_form(typed.in_cells),
                                    .is_linear = std::ranges::all_of(problem.typed_integrands(), is_affine),
                                    .constant_null_space = formulation.singular_components(),
                                    .file = problem.file.path.string()},
                        .is_sesquilinear = typed.is_complex};
  WeakForm& form = stated.problem.form;
  if (!typed.on_interior_faces.is(0))
    form.interior_faces.push_back({typed.on_interior_faces});
  for (const problem::BoundaryTerm& term : problem.conditions.weak_terms)
    form.boundary_faces.push_back({term.integrand, term.input_faces});
  Exprs loads;
  for (const problem::Equation& equation : problem.equations)
    append(loads, equation.point_loads);
  for (int k = 0; k < count(problem.loaded_points); ++k)
    form.points.push_back(
        {problem::strength_in(source_integrand(loads), k), location_of(problem, problem.loaded_points[k])});
  for (const HeldFaces& held : essential_conditions_of(problem)) {
    if (!held.values.empty())
      stated.problem.essential_conditions.push_back({held.projector, held.values, held.input_faces});
    for (const Expr& slope : held.slopes)
      stated.slopes.push_back({slope, held.input_faces});
  }
  return stated;
}

void check_has_bilinear_form(const Formulation& formulation) {
  if (formulation.obstacle)
    throw ComputationError(formulation.obstacle->reason);
  const DivergenceForm& form = formulation.form;
  const bool has_even_orders = std::ranges::all_of(form.blocks, [](const Block& block) {
    return block.role == Role::multiplier || block.order == 2 || block.order == 4;
  });
  if (!has_even_orders || !formulation.side_conditions.empty() || !form.eliminated.empty())
    refuse_constants(formulation, why_not_of_second_order(formulation).value());
  // For a complex equation, that is a product with i.
  if (form.has_moved_equations && !std::ranges::all_of(formulation.fields(), &Field::is_complex))
    refuse_constants(formulation,
                     "an equation holds no highest derivative of the field that it is listed under");
  for (const BoundaryConditions& set : formulation.boundary.condition_sets)
    for (const HigherOrderConditions& given : set.higher_order)
      if (given.tangential_derivative)
        refuse_constants(
            formulation,
            "on a wall the conditions give the derivative along it, and not the value. Give the value there");
}

StatedOperator strong_operator(const Formulation& formulation, int degree) {
  check_has_bilinear_form(formulation);
  StatedOperator stated{.problem = galerkin_problem(formulation, degree), .is_sesquilinear = true};
  // The others are springs, which stand for the conditions at points.
  stated.problem.form.points.resize(formulation.problem.loaded_points.size());
  const Boundary& boundary = formulation.boundary;
  for (int set = 0; set < count(boundary.condition_sets); ++set)
    for (const HigherOrderConditions& given : boundary.condition_sets[set].higher_order)
      if (given.slope)
        stated.slopes.push_back({*given.slope, boundary.input_faces_of(set)});
  return stated;
}

/// The part of an affine residual that is linear in the fields.
Expr linear_part(Expr residual) {
  Expr sum;
  for (const Symbol& symbol : symbols_of({residual}, Symbol::Kind::field))
    sum = sum + problem::at_generic_state(derivative(residual, Expr(symbol))) * Expr(symbol);
  return sum;
}

/// The coefficient of u_nn v_nn, for the components of u and of v.
using NormalStiffness = std::map<std::pair<int, int>, Expr>;

NormalStiffness normal_stiffness(Expr cell_integrand) {
  NormalStiffness stiffness;
  for (const auto& [trial, test, coefficient] : bilinear_terms(cell_integrand)) {
    if (count(trial.partial) < 2 || count(test.partial) < 2)
      continue;
    Expr& sum = stiffness[{trial.index, test.index}];
    sum = sum + problem::at_generic_state(coefficient) * normal(trial.partial[0]) * normal(trial.partial[1]) *
                    normal(test.partial[0]) * normal(test.partial[1]);
  }
  return stiffness;
}

} // namespace

void refuse_constants(const Formulation& formulation, const std::string& reason) {
  throw ComputationError(fmt::format("{}: the constants are computed for equations of order two and four, "
                                     "and {}. Or type the bilinear form that you mean, as 'form'.",
                                     formulation.problem.file.path.string(), reason));
}

bool has_stated_blocks(const Formulation& formulation) {
  return !formulation.obstacle && formulation.form.eliminated.empty() &&
         formulation.side_conditions.empty() && !formulation.form.has_moved_equations;
}

StatedOperator stated_operator(const Formulation& formulation, int degree) {
  const problem::Problem& problem = formulation.problem;
  StatedOperator stated =
      problem.typed_form ? typed_operator(formulation) : strong_operator(formulation, degree);
  if (!std::ranges::all_of(problem.fields(), &Field::is_complex))
    stated.is_sesquilinear = false;
  // Where the reference only measures a condition, an error need not vanish either.
  const auto is_imposed = [&](const problem::PointCondition& point) {
    const auto is_there = [&](const PointConstraint& constraint) { return constraint.at == point.at; };
    return !point.condition.is_check &&
           (!has_stated_blocks(formulation) || std::ranges::any_of(formulation.point_constraints, is_there));
  };
  for (const problem::PointCondition& point : problem.conditions.at_points)
    if (is_imposed(point))
      for (const Expr& residual : point.condition.residual)
        stated.point_conditions.push_back(
            {with_test_functions(linear_part(residual)), location_of(problem, point.at)});
  return stated;
}

bool is_galerkin_form_as_stated(const Formulation& formulation) {
  const problem::Problem& problem = formulation.problem;
  if (!problem.typed_form)
    return true;
  if (!has_stated_blocks(formulation) || why_not_of_second_order(formulation))
    return false;
  // The equations keep neither a second derivative as it was typed, nor a flux that a term on the boundary
  // takes off.
  if (has_second_derivatives(problem.typed_form->in_cells))
    return false;
  for (const problem::BoundaryTerm& term : problem.conditions.weak_terms)
    if (term.integrand.has(uses::field_derivative))
      return false;
  // An equation may have been turned round or divided, and a term may have moved into its flux.
  const std::vector<mesh::MappedPoints> samples =
      problem::sample_points(problem, mesh::all_coarse_cells(problem.coarse_mesh));
  const Exprs residuals = problem.residuals();
  for (int c = 0; c < problem.components(); ++c) {
    Exprs differences{formulation.form.strong[c] - expanded(residuals[c])};
    for (int axis = 0; axis < problem.dim(); ++axis)
      differences.push_back(formulation.form.flux[c][axis] -
                            derivative(problem.typed_form->in_cells, test_function(c, {axis})));
    if (!std::ranges::all_of(differences,
                             [&](Expr difference) { return problem::vanishes(difference, samples); }))
      return false;
  }
  return true;
}

bool is_complex_linear(const problem::Problem& problem) {
  // The Cauchy-Riemann equations, for the real and the imaginary part of each residual.
  const auto is_holomorphic = [&](const Exprs& rows, const mesh::CellsOrFaces& where) {
    if (count(rows) % 2 != 0 || !std::ranges::all_of(rows, is_affine))
      return false;
    const std::vector<mesh::MappedPoints> samples = problem::sample_points(problem, where);
    for (int row = 0; row < count(rows); row += 2)
      for (const Symbol& symbol : problem::field_symbols(rows)) {
        const auto slope = [&](int part, int by_part) {
          return derivative(expanded(rows[row + part]),
                            field(symbol.index / 2 * 2 + by_part, symbol.partial));
        };
        if (!problem::vanishes(slope(0, 0) - slope(1, 1), samples) ||
            !problem::vanishes(slope(0, 1) + slope(1, 0), samples))
          return false;
      }
    return true;
  };
  return is_holomorphic(problem.residuals(), mesh::all_coarse_cells(problem.coarse_mesh)) &&
         std::ranges::all_of(problem.conditions.all, [&](const problem::Condition& condition) {
           return condition.is_check ||
                  is_holomorphic(condition.residual, mesh::boundary_faces(problem.coarse_mesh));
         });
}

std::vector<BilinearTerm> bilinear_terms(Expr integrand) {
  std::vector<BilinearTerm> terms;
  for (const Symbol& test : symbols_of({integrand}, Symbol::Kind::test_function)) {
    const Expr factor = derivative(integrand, Expr(test));
    for (const Symbol& trial : symbols_of({factor}, Symbol::Kind::field))
      if (const Expr coefficient = derivative(factor, Expr(trial)); !coefficient.is(0))
        terms.push_back({trial, test, coefficient});
  }
  return terms;
}

bool has_second_derivatives(Expr integrand) {
  return std::ranges::any_of(bilinear_terms(integrand), [](const BilinearTerm& term) {
    return count(term.trial.partial) > 1 || count(term.test.partial) > 1;
  });
}

WeakForm inner_product_form(const std::vector<Block>& blocks, int dim, Norm norm) {
  using Parts = NaturalNorm::Parts;
  Exprs terms;
  for (Block block : blocks) {
    if (block.role == Role::multiplier || norm != Norm::h1_semi)
      append(terms, norm_terms(block, dim, {.parts = Parts::values}));
    for (const int order : {2, 4}) {
      block.order = order;
      if (norm == Norm::h2 || (norm != Norm::l2 && order == 2))
        append(terms, norm_terms(block, dim, {.parts = Parts::derivatives}));
    }
  }
  return cell_form(problem::polarized(dot(terms, terms)));
}

WeakForm inner_product_form(const std::vector<Block>& blocks, const problem::OwnNorm& norm, Expr weight) {
  const std::vector<Symbol> held = symbols_of(norm.integrands(), Symbol::Kind::field);
  Expr in_cells = norm.in_cells;
  for (const Block& block : blocks)
    if (block.role == Role::multiplier && std::ranges::count(held, block.first, &Symbol::index) == 0)
      in_cells = in_cells + weight * field(block.first) * field(block.first);
  WeakForm form = cell_form(problem::polarized(in_cells));
  if (!norm.on_boundary.is(0))
    form.boundary_faces.push_back({problem::polarized(norm.on_boundary), norm.input_faces});
  if (!norm.on_interior_faces.is(0))
    form.interior_faces.push_back({problem::polarized(norm.on_interior_faces)});
  return form;
}

// By an inverse inequality, kinks cost as much as curvature under the penalty (degree + 1)^2 / thickness.
// With a factor P more, a quotient falls short of the conforming one by about 1 / P of itself, and its
// rounding grows by P.
WeakForm conformity_penalty(Expr cell_integrand, const std::vector<BoundaryIntegral>& slopes, int dim,
                            int degree) {
  constexpr double over_penalization = 300;
  const Expr penalty = over_penalization * std::pow(degree + 1, 2) /
                       Expr(Symbol{Symbol::Kind::cell_size, cell_sizes::thickness});
  WeakForm form;
  for (const auto& [components, stiffness] : normal_stiffness(cell_integrand)) {
    const auto [trial, test] = components;
    form.interior_faces.push_back({mean(penalty * stiffness) * jump(normal_derivative(field(trial), dim)) *
                                   jump(normal_derivative(test_function(test), dim))});
    for (const BoundaryIntegral& slope : trial == test ? slopes : std::vector<BoundaryIntegral>()) {
      Exprs coefficients;
      for (int axis = 0; axis < dim; ++axis)
        coefficients.push_back(derivative(slope.integrand, field(trial, {axis})));
      const Expr squared_size = dot(coefficients, coefficients);
      const Expr misfit = linear_part(slope.integrand);
      if (!squared_size.is(0))
        form.boundary_faces.push_back(
            {penalty * stiffness / squared_size * misfit * with_test_functions(misfit), slope.input_faces});
    }
  }
  return form;
}

} // namespace pinncheck::forms
