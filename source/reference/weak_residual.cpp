#include "reference/weak_residual.h"

#include "expression/calculus.h"
#include "fem/discretization.h"
#include "forms/stated_operator.h"
#include "linear_algebra/linear_solver.h"
#include "measure/regularity.h"
#include "reference/approximation.h"
#include "reference/first_mesh.h"
#include "support/containers.h"
#include "support/progress.h"

#include <fmt/format.h>

namespace pinncheck::reference {
namespace {

/// The test functions of a plate have kinks, and on a clamped edge a slope. This takes off the work that the
/// bending moment does on those, so that the solution has no residual.
void add_consistency_terms(forms::StatedOperator& stated) {
  const int dim = stated.problem.dim();
  forms::WeakForm& form = stated.problem.form;
  for (int c = 0; c < stated.problem.components(); ++c) {
    Expr moment;
    for (int i = 0; i < dim; ++i)
      for (int j = 0; j < dim; ++j)
        moment = moment + normal(i) * problem::moment_entry(form.cells[0].integrand, c, i, j) * normal(j);
    if (moment.is(0))
      continue;
    const Expr slope = normal_derivative(test_function(c), dim);
    form.interior_faces.push_back({-mean(moment) * jump(slope)});
    std::set<int> clamped;
    for (const forms::BoundaryIntegral& held : stated.slopes)
      if (!by_directional_derivative(held.integrand, c, 1, normal_vector(dim)).is(0))
        clamped.insert(held.input_faces.begin(), held.input_faces.end());
    form.boundary_faces.push_back({-moment * slope, {clamped.begin(), clamped.end()}});
  }
}

/// Collective. A functional's squared dual norm is its value on its Riesz representer.
double dual_norm_in(const forms::StatedOperator& stated, Norm norm, const HpMesh& hp_mesh,
                    const fem::FieldFunction& network) {
  // Far below the discretisation error of the figure.
  constexpr double solver_tolerance = 1e-8;
  const int dim = stated.problem.dim();
  const fem::Discretization discretization(stated.problem, hp_mesh.triangulation(), hp_mesh.degree());
  const forms::WeakForm inner_product = forms::inner_product_form(stated.problem.blocks, dim, norm);
  forms::WeakForm gram =
      forms::conformity_penalty(inner_product.cells[0].integrand, stated.slopes, dim, hp_mesh.degree());
  gram.cells = inner_product.cells;
  const linear_algebra::DofVector residual =
      discretization.residual(discretization.form(), network, discretization.zero());
  linear_algebra::LinearSolver solver(discretization.matrix(gram), discretization.near_null_space());
  return std::sqrt(
      std::abs(linear_algebra::inner_product(residual, solver.solve(residual, solver_tolerance))));
}

/// Collective. Why the residual is no bounded functional of the test functions; nothing if it is one.
std::optional<std::string> why_unbounded(const forms::Formulation& formulation,
                                         const problem::Ansatz& network) {
  const int dim = formulation.dim();
  for (int c = 0; c < formulation.components(); ++c) {
    const int order = formulation.form.weak_derivatives[c];
    if (!formulation.form.point_loads[c].is(0) && 2 * order <= dim)
      return "a point load makes it infinite";
    for (int k = 0; k < order && formulation.form.roles[c] == forms::Role::primal; ++k) {
      const std::vector<problem::Discontinuity> jumps =
          measure::find_discontinuities(formulation.coarse_mesh(), network, {field(c)}, k);
      if (!jumps.empty())
        return fmt::format("the network {} at {}, which makes it infinite", k == 0 ? "jumps" : "has a kink",
                           describe(jumps[0].near.x[0], dim));
    }
  }
  return std::nullopt;
}

} // namespace

DualNorm dual_norm_of_residual(const forms::Formulation& formulation, const problem::Ansatz& network) {
  // Empirical: what one cheap factorisation can take, by dimension. A beam's rounding allows fewer.
  constexpr std::array max_dofs_of_second_order{4e3, 4e4, 3e4};
  constexpr std::array max_dofs_of_fourth_order{4e2, 2e4, 1e4};
  // Refinement ends once a halving changes the figure by this fraction. There is none if the last changes it
  // by that.
  constexpr double settled = 2e-3;
  constexpr double max_relative_change = 0.25;
  const bool is_of_order_four = formulation.form.highest_order() == 4;
  DualNorm dual{.norm = is_of_order_four ? Norm::h2 : Norm::h1};
  if (formulation.form.has(forms::Role::edge))
    dual.norm = Norm::hcurl;
  if (formulation.obstacle || formulation.problem.evolution) {
    dual.value = Absence{formulation.obstacle ? "the problem has no reference"
                                              : "it is not measured for time-dependent problems"};
    return dual;
  }
  if (const std::optional<std::string> reason = why_unbounded(formulation, network)) {
    dual.value = Absence{*reason};
    return dual;
  }
  show_progress("Measuring the weak residual of " + network.name);
  forms::StatedOperator stated = forms::stated_operator(formulation, 2);
  add_consistency_terms(stated);
  const fem::FieldFunction fields = as_function(network, problem::max_form_order);
  RefinementLimits limits = refinement_limits(formulation);
  limits.max_dofs =
      (is_of_order_four ? max_dofs_of_fourth_order : max_dofs_of_second_order).at(formulation.dim() - 1);
  limits.first_degree = (formulation.dim() == 3 ? 2 : 4) + (is_of_order_four ? 1 : 0);
  HpMesh hp_mesh(formulation, limits);
  resolve_data(hp_mesh, formulation);

  double value = dual_norm_in(stated, dual.norm, hp_mesh, fields);
  double change = HUGE_VAL;
  // Two meshes may agree on what neither sees, so the change must be small twice.
  int n_small_changes = 0;
  while (n_small_changes < 2) {
    if (hp_mesh.predicted_dofs_after_halving(HUGE_VAL) <= limits.max_dofs)
      hp_mesh.halve(hp_mesh.all_marks());
    else if (std::isinf(change))
      hp_mesh.set_degree(hp_mesh.degree() + 1);
    else
      break;
    const double finer = dual_norm_in(stated, dual.norm, hp_mesh, fields);
    change = std::abs(finer - std::exchange(value, finer));
    n_small_changes = change <= settled * value ? n_small_changes + 1 : 0;
  }
  // With kinks in the network, what is left is about as large as the last change. A kink beside a node shows
  // in none.
  dual.uncertainty = std::max(2 * change, settled * value);
  // A residual that is all quadrature error falls with each halving.
  if (change <= max_relative_change * value)
    dual.value = value;
  else
    dual.value = Absence{fmt::format(
        "it has not settled: it is {:.2g} on the finest mesh, and changed by {:.2g}", value, change)};
  return dual;
}

} // namespace pinncheck::reference
