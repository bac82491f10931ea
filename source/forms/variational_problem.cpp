#include "forms/variational_problem.h"

#include "expression/calculus.h"
#include "forms/first_order.h"
#include "forms/interior_penalty.h"
#include "forms/point_constraints.h"
#include "problem/point_loads.h"
#include "support/assertions.h"
#include "support/containers.h"

namespace pinncheck::forms {
namespace {

/// The streamline-upwind Petrov-Galerkin term tau R(u) dot(b, grad v) of a linear scalar equation with the
/// strong residual R, the velocity b and the mean diffusion k. On a cell of size h, for the degree p,
///
///   1 / tau = 2 p |b| / h + 2 p^4 k / h^2.
///
/// The second term keeps the form coercive: by an inverse inequality, a derivative of a polynomial costs a
/// factor of about p^2 / h. Only cells whose Péclet number |b| h / (2 p k) exceeds 1 get the term. Nothing if
/// there is no advection.
std::optional<CellIntegral> streamline_upwinding(const DivergenceForm& form, int c, int degree) {
  const Exprs& flux = form.flux[c];
  Exprs velocity;
  Expr diffusion;
  for (int axis = 0; axis < form.dim(); ++axis) {
    // Advection may stand in the source as dot(b, grad u), or in the flux as -b u.
    velocity.push_back(derivative(form.source[c], field(c, {axis})) - derivative(flux[axis], field(c)));
    // A term such as u_r / r belongs to the weighted diffusion, and is no flow.
    velocity.back() = velocity.back() + derivative(flux[axis], field(c, {axis})) *
                                            spatial_derivative(form.weight, axis) / form.weight;
    diffusion = diffusion + derivative(flux[axis], field(c, {axis})) / form.dim();
  }
  const Expr speed = call(Op::sqrt, dot(velocity, velocity));
  if (speed.is(0))
    return std::nullopt;
  const Expr h(Symbol{Symbol::Kind::cell_size});
  const Expr inverse_tau = 2.0 * degree * speed / h + 2 * std::pow(degree, 4) * diffusion / (h * h);
  std::vector<Exprs> added_flux(form.components());
  for (const Expr& entry : velocity)
    added_flux[c].push_back(entry * form.strong[c] / inverse_tau);
  const Expr peclet_number = speed * h / (2.0 * degree * diffusion);
  return CellIntegral{.integrand = flux_integrand(added_flux), .only_where_positive = peclet_number - 1.0};
}

void add_transport(const Formulation& formulation, int degree, VariationalProblem& result) {
  const int n = result.components();
  for (const int c : first_order_components(formulation).transported) {
    result.form.cells[0].integrand =
        result.form.cells[0].integrand + streamline_integrand(formulation, c, degree);
    for (EssentialCondition& condition : result.essential_conditions) {
      const Expr upwind = upwind_integrand(formulation, c, condition.values[c]);
      result.form.boundary_faces.push_back({condition.projector[c * n + c] * upwind, condition.input_faces});
      condition.values[c] = 0.0;
      for (int k = 0; k < n; ++k) {
        condition.projector[c * n + k] = 0.0;
        condition.projector[k * n + c] = 0.0;
      }
    }
  }
}

std::vector<PointIntegral> point_integrals(const Formulation& formulation) {
  const auto location_of = [&](const Point& x) {
    return mesh::locate(formulation.coarse_mesh(), {x})[0].value();
  };
  std::vector<PointIntegral> integrals;
  const std::vector<Point>& points = formulation.problem.loaded_points;
  for (int k = 0; k < count(points); ++k)
    integrals.push_back(
        {problem::strength_in(source_integrand(formulation.form.point_loads), k), location_of(points[k])});
  for (const PointConstraint& constraint : formulation.point_constraints)
    if (constraint.use != PointConstraint::Use::gauge)
      integrals.push_back(spring_of(constraint, formulation));
  for (const SideCondition& condition : formulation.side_conditions) {
    const int component = symbols_of({condition.residual}, Symbol::Kind::field).at(0).index;
    integrals.push_back({condition.residual * test_function(component), location_of(condition.at)});
  }
  return integrals;
}

} // namespace

bool VariationalProblem::has(Role role) const {
  return std::ranges::any_of(blocks, [&](const Block& block) { return block.role == role; });
}

bool VariationalProblem::is_multiplier(int component) const {
  return std::ranges::upper_bound(blocks, component, {}, &Block::end)->role == Role::multiplier;
}

VariationalProblem galerkin_problem(const Formulation& formulation, int degree) {
  PINNCHECK_ASSERT(!formulation.obstacle, "the problem has no weak form");
  const DivergenceForm& equations = formulation.form;
  VariationalProblem result{
      .coarse_mesh = formulation.coarse_mesh(),
      .fields = formulation.fields(),
      .blocks = equations.blocks,
      .form = cell_form(flux_integrand(equations.flux) + source_integrand(equations.source)),
      .is_linear = formulation.is_linear,
      .has_curl_curl_field = !equations.curl_components.empty(),
      .constant_null_space = formulation.singular_components(),
      .file = formulation.problem.file.path.string(),
      .is_collocated = !formulation.side_conditions.empty()};
  result.form.points = point_integrals(formulation);
  if (result.is_collocated)
    return result;
  for (int c = 0; c < equations.components(); ++c)
    if (equations.orders[c] > 2)
      add_interior_penalty(formulation, c, degree, result.form);
  for (int set = 0; set < count(formulation.boundary.condition_sets); ++set) {
    const BoundaryConditions& conditions = formulation.boundary.condition_sets[set];
    const std::vector<int> faces = formulation.boundary.input_faces_of(set);
    result.form.boundary_faces.push_back({-source_integrand(conditions.flux), faces});
    if (!conditions.dirichlet_values.empty())
      result.essential_conditions.push_back(
          {conditions.dirichlet_projector, conditions.dirichlet_values, faces});
  }
  return result;
}

VariationalProblem stabilized_problem(const Formulation& formulation, int degree) {
  PINNCHECK_ASSERT(degree >= 1, "there is no element of degree {}", degree);
  VariationalProblem result = galerkin_problem(formulation, degree);
  if (result.is_collocated)
    return result;
  const DivergenceForm& form = formulation.form;
  const int solved = static_cast<int>(std::ranges::find(form.roles, Role::primal) - form.roles.begin());
  if (formulation.is_linear && form.solved_components() == 1 && form.highest_order() == 2)
    if (const std::optional<CellIntegral> upwinding = streamline_upwinding(form, solved, degree))
      result.form.cells.push_back(*upwinding);
  add_transport(formulation, degree, result);
  result.form = with_weight(result.form, form.weight);
  return result;
}

VariationalProblem semidiscrete_problem(const Formulation& formulation, int degree) {
  VariationalProblem result = galerkin_problem(formulation, degree);
  add_transport(formulation, degree, result);
  result.form = with_weight(result.form, formulation.form.weight);
  if (formulation.crossed) {
    const auto crossed = [pair = *formulation.crossed](Symbol symbol) {
      if (symbol.kind == Symbol::Kind::test_function && contains(pair, symbol.index))
        symbol.index = symbol.index == pair[0] ? pair[1] : pair[0];
      return Expr(symbol);
    };
    result.form = transformed(result.form, [&](Expr integrand) { return substitute(integrand, crossed); });
  }
  result.has_changing_values = true;
  return result;
}

} // namespace pinncheck::forms
