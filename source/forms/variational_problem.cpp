#include "forms/variational_problem.h"

#include "expression/calculus.h"
#include "forms/first_order.h"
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
std::optional<CellIntegral> streamline_upwinding(const DivergenceForm& form, int degree) {
  const Exprs& flux = form.flux[0];
  Exprs velocity;
  Expr diffusion;
  for (int axis = 0; axis < form.dim(); ++axis) {
    // Advection may stand in the source as dot(b, grad u), or in the flux as -b u.
    velocity.push_back(derivative(form.source[0], field(0, {axis})) - derivative(flux[axis], field(0)));
    diffusion = diffusion + derivative(flux[axis], field(0, {axis})) / form.dim();
  }
  const Expr speed = call(Op::sqrt, dot(velocity, velocity));
  if (speed.is(0))
    return std::nullopt;
  const Expr h(Symbol{Symbol::Kind::cell_size});
  const Expr inverse_tau = 2.0 * degree * speed / h + 2 * std::pow(degree, 4) * diffusion / (h * h);
  Exprs added_flux;
  for (const Expr& entry : velocity)
    added_flux.push_back(entry * form.strong[0] / inverse_tau);
  const Expr peclet_number = speed * h / (2.0 * degree * diffusion);
  return CellIntegral{.integrand = flux_integrand({added_flux}), .only_where_positive = peclet_number - 1.0};
}

} // namespace

bool VariationalProblem::has(Role role) const {
  return std::ranges::any_of(blocks, [&](const Block& block) { return block.role == role; });
}

VariationalProblem galerkin_problem(const Formulation& formulation) {
  PINNCHECK_ASSERT(!formulation.obstacle, "the problem has no weak form");
  const DivergenceForm& equations = formulation.form;
  VariationalProblem result{
      .coarse_mesh = formulation.coarse_mesh(),
      .fields = formulation.fields(),
      .blocks = equations.blocks,
      .form = cell_form(flux_integrand(equations.flux) + source_integrand(equations.source)),
      .is_linear = formulation.is_linear,
      .has_curl_curl_field = !equations.curl_components.empty(),
      .constant_null_space = formulation.constant_null_space,
      .file = formulation.problem.file.path.string()};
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
  VariationalProblem result = galerkin_problem(formulation);
  if (formulation.is_linear && formulation.components() == 1)
    if (const std::optional<CellIntegral> upwinding = streamline_upwinding(formulation.form, degree))
      result.form.cells.push_back(*upwinding);
  return result;
}

VariationalProblem semidiscrete_problem(const Formulation& formulation, int degree) {
  VariationalProblem result = galerkin_problem(formulation);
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
  result.has_changing_values = true;
  return result;
}

} // namespace pinncheck::forms
