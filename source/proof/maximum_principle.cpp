#include "proof/maximum_principle.h"

#include "enclosure/coefficient_range.h"
#include "expression/calculus.h"
#include "expression/continuity.h"

namespace pinncheck::proof {

enclosure::Hypothesis check_no_interface(const forms::Formulation& formulation,
                                         const problem::Ansatz& ansatz) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const int dim = formulation.dim();
  if (ansatz.has_branches())
    throw enclosure::Unproven("the network has branches, so its gradient may jump");
  Exprs diffusion_and_gradient;
  for (const Expr& flux : flux_of(formulation)) {
    if (may_jump(flux))
      throw enclosure::Unproven(
          "a coefficient may jump, and no residual inside the cells sees the flux across the jump");
    for (int axis = 0; axis < dim; ++axis)
      append(diffusion_and_gradient, with_partials({derivative(flux, unknown({axis}))}, dim, 1));
  }
  // The minimum of 0 is minus infinity if one of the expressions may be unbounded.
  const enclosure::Least zero = enclosure::least_over(coarse_mesh, mesh::all_coarse_cells(coarse_mesh),
                                                      diffusion_and_gradient, [](const auto&) { return 0; });
  if (zero.value < 0)
    throw enclosure::Unproven("the diffusion or its gradient may be unbounded near " +
                              describe(zero.at, dim));
  // The divergence form has divided the equation by any outer factor that jumps.
  const Expr written = expanded(formulation.problem.residuals()[scalar_component]);
  const Expr normalised = formulation.form.strong[scalar_component];
  if (written != normalised && -written != normalised)
    throw enclosure::Unproven("a coefficient that jumps stands outside div");
  return {"neither the network's gradient nor the flux jumps", "their formulas have no branch"};
}

MaximumPrinciple prove_maximum_principle(const forms::Formulation& formulation, const ScalarModel& model,
                                         const enclosure::Stopping& stopping) {
  if (const Expected<BallConstants> ball = ball_constants(formulation, model))
    return *ball;
  return find_barrier(formulation, model, stopping);
}

ResidualBound bound_by_residuals(const MaximumPrinciple& principle, const ResidualSizes& sizes) {
  // `ResidualBound::value` rounds up by enough to cover the products.
  if (const auto* ball = std::get_if<BallConstants>(&principle))
    return {.from_boundary = sizes.dirichlet,
            .from_interior = std::min(ball->from_l2 * sizes.l2, ball->from_supremum * sizes.supremum),
            .formula = "sup|m| + min(K2 |r|_2, Kinf sup|r|)",
            .constants = {{"K2", ball->from_l2}, {"Kinf", ball->from_supremum}}};
  const auto& barrier = std::get<Barrier>(principle);
  return {
      .from_boundary = sizes.dirichlet,
      .from_interior = std::max(barrier.from_residual * sizes.supremum, barrier.from_flux * sizes.natural),
      .formula = "sup|m| + max(Kr sup|r|, Kn sup|r_N|)",
      .constants = {{"Kr", barrier.from_residual}, {"Kn", barrier.from_flux}, {"sup|r_N|", sizes.natural}}};
}

} // namespace pinncheck::proof
