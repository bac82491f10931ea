// Proof. As flux(U) does not jump, integrating by parts leaves no term on any interface. So e has the
// residuals r and r_N, and equals m on the Dirichlet faces. The theorem of barrier.h applies to it as it
// stands.
//
// That of symmetrisation.h needs a level, and |e|. Let M = sup|m| and z = max(e - M, 0), which lies in V.
// Testing with z, the terms of lower order in M are at least -C M int z - B M int_N z. So with the root a of
// the volume, and the root b of the natural faces' area,
//   |z| <= Z = C_F (C_F (|r| + C M a) + C_T b (sup|r_N| + B M)) / theta.
// The level M + Z / sqrt(volume of the ball) will do. The proof for e bounds its positive part alone, whose
// norm is at most M a + Z. The same holds for -e.

#include "proof/stationary/maximum_principle.h"

#include "enclosure/coefficient_range.h"
#include "expression/calculus.h"
#include "expression/continuity.h"
#include "proof/common/attempt.h"
#include "proof/inequalities/barrier.h"
#include "proof/inequalities/energy_constants.h"
#include "proof/inequalities/symmetrisation.h"
#include "support/containers.h"

namespace pinncheck::proof {
namespace {

/// With values on the whole boundary and C = 0. `ResidualBound::value` rounds up by enough to cover the
/// products.
ResidualBound bound_on_ball(const Symmetrisation& comparison, const ResidualSizes& sizes) {
  const SupremumFactors& ball = comparison.by_radius.front();
  return {.from_boundary = sizes.dirichlet,
          .from_interior = std::min(ball.of_source * sizes.l2, ball.of_largest_source * sizes.supremum),
          .formula = "sup|m| + min(K2 |r|_2, Kinf sup|r|)",
          .constants = {{"K2", ball.of_source}, {"Kinf", ball.of_largest_source}},
          .hypotheses = comparison.hypotheses};
}

/// For the best radius.
ResidualBound bound_by_symmetrisation(const ScalarModel& model, const ResidualSizes& sizes) {
  const Symmetrisation comparison = symmetrisation(model);
  const LowerOrderTerms& terms = comparison.lower_order;
  const Interval reaction = terms.in_cells;
  if (model.is_held_all_round() && terms.in_cells == 0)
    return bound_on_ball(comparison, sizes);
  const EnergyConstants energy = energy_constants(model);
  const Interval root_of_volume = sqrt(enclosure::volume_of(model.coarse_mesh()));
  // The trace inequality for a constant bounds the area.
  const Interval root_of_area = terms.trace.bound(root_of_volume, 0.0);
  // Z, as multiples of |r|, of sup|r_N| and of M.
  const Interval z_of_source = square(Interval(energy.friedrichs)) / energy.coercivity;
  const Interval z_of_natural = Interval(energy.friedrichs) * energy.trace * root_of_area / energy.coercivity;
  const Interval z_of_values = z_of_source * reaction * root_of_volume + z_of_natural * terms.on_faces;

  ResidualBound best{.from_interior = HUGE_VAL};
  for (const SupremumFactors& factors : comparison.by_radius) {
    const Interval of_z = Interval(factors.of_level) * factors.level_from_l2 + factors.of_source * reaction;
    const double of_values =
        (factors.of_level + factors.of_source * reaction * root_of_volume + of_z * z_of_values).upper;
    const double of_source = (factors.of_source + of_z * z_of_source).upper;
    const double of_natural = (factors.of_natural + of_z * z_of_natural).upper;
    const ResidualBound bound{
        .from_boundary = of_values * sizes.dirichlet + of_natural * sizes.natural,
        .from_interior = of_source * sizes.l2,
        .formula = "Km sup|m| + K2 |r|_2 + Kn sup|r_N|",
        .constants = {{"Km", of_values}, {"K2", of_source}, {"Kn", of_natural}, {"sup|r_N|", sizes.natural}}};
    if (bound.value() < best.value())
      best = bound;
  }
  best.hypotheses = energy.hypotheses;
  append(best.hypotheses, comparison.hypotheses);
  return best;
}

ResidualBound bound_by_barrier(const Barrier& barrier, const ResidualSizes& sizes) {
  return {
      .from_boundary = sizes.dirichlet,
      .from_interior = std::max(barrier.from_residual * sizes.supremum, barrier.from_flux * sizes.natural),
      .formula = "sup|m| + max(Kr sup|r|, Kn sup|r_N|)",
      .constants = {{"Kr", barrier.from_residual}, {"Kn", barrier.from_flux}, {"sup|r_N|", sizes.natural}},
      .hypotheses = barrier.hypotheses};
}

} // namespace

enclosure::Hypothesis check_no_interface(const forms::Formulation& formulation,
                                         const problem::Ansatz& ansatz) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const int dim = formulation.dim();
  if (!coarse_mesh.input.periods.empty())
    throw enclosure::Unproven("the bounds from the residuals alone do not cover periodic parts");
  if (ansatz.has_branches())
    throw enclosure::Unproven("the network has branches, as a ReLU does, so its gradient may jump");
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

ResidualBound bound_by_residuals(const forms::Formulation& formulation, const ScalarModel& model,
                                 const ResidualSizes& sizes, const enclosure::Stopping& stopping) {
  const Expected<ResidualBound> by_symmetrisation =
      attempt([&] { return bound_by_symmetrisation(model, sizes); });
  // With values on the whole boundary, a barrier is seldom better.
  if (by_symmetrisation && model.is_held_all_round())
    return *by_symmetrisation;
  const Expected<ResidualBound> by_barrier =
      attempt([&] { return bound_by_barrier(find_barrier(formulation, model, stopping), sizes); });
  if (by_barrier && !(by_symmetrisation && by_symmetrisation->value() < by_barrier->value()))
    return *by_barrier;
  if (!by_symmetrisation)
    throw enclosure::Unproven(by_symmetrisation.reason() + ", and " + by_barrier.reason());
  return *by_symmetrisation;
}

} // namespace pinncheck::proof
