#include "spectra/mesh_guide.h"

#include "expression/calculus.h"
#include "problem/pointwise.h"
#include "support/containers.h"

namespace pinncheck::spectra {
namespace {

forms::Formulation laplacian_on(problem::Problem problem) {
  problem.typed_form.reset();
  problem.loaded_points.clear();
  problem.conditions.at_points.clear();
  problem.conditions.on_periods.clear();
  for (problem::Condition& condition : problem.conditions.all)
    if (condition.is_natural_of_form || any_has(condition.residual, uses::field_derivative))
      condition.is_check = true;
  int component = 0;
  for (problem::Equation& equation : problem.equations) {
    equation.lost_jump = LostJump::none;
    equation.point_loads = Exprs(equation.residual.size());
    for (Expr& residual : equation.residual) {
      residual = 0.0;
      for (int axis = 0; axis < problem.dim(); ++axis)
        residual = residual - field(component, {axis, axis});
      ++component;
    }
  }
  return forms::formulate(std::move(problem));
}

} // namespace

forms::Formulation mesh_guide(const forms::Formulation& formulation, const forms::StatedOperator& stated,
                              const forms::WeakForm& norm) {
  const bool is_own = forms::has_stated_blocks(formulation);
  forms::Formulation guide = is_own ? formulation : laplacian_on(formulation.problem);
  if (guide.obstacle)
    throw ComputationError(guide.obstacle->reason);
  Expr unseen = forms::unconditional_integrand(norm);
  if (!is_own)
    unseen = unseen + forms::unconditional_integrand(stated.problem.form);
  for (const auto& [trial, test, coefficient] : forms::bilinear_terms(unseen)) {
    Expr& source = guide.form.source[test.index];
    if (!coefficient.is_constant())
      source = source + problem::at_generic_state(coefficient) * field(test.index);
  }
  return guide;
}

} // namespace pinncheck::spectra
