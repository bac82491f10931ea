#include "loss_analysis/generalization.h"

#include "enclosure/coefficient_range.h"
#include "expression/calculus.h"
#include "proof/barrier.h"
#include "proof/coercivity_bound.h"
#include "proof/uniform_bound.h"
#include "support/containers.h"

namespace pinncheck::loss_analysis {
namespace {

/// Proven bounds on the residuals.
struct Sizes {
  double supremum = 0;
  double l2 = 0;
  double value_misfit = 0;
  double flux_misfit = 0;
};

UniformBound by_ball(const proof::BallConstants& ball, const Sizes& sizes) {
  return {sizes.value_misfit,
          std::min(ball.from_l2 * sizes.l2, ball.from_supremum * sizes.supremum),
          "sup|m| + min(K2 |r|_2, Kinf sup|r|)",
          {{"K2", ball.from_l2}, {"Kinf", ball.from_supremum}}};
}

UniformBound by_barrier(const proof::Barrier& barrier, const Sizes& sizes) {
  return {sizes.value_misfit,
          std::max(barrier.from_residual * sizes.supremum, barrier.from_flux * sizes.flux_misfit),
          "sup|m| + max(Kr sup|r|, Kn sup|r_N|)",
          {{"Kr", barrier.from_residual}, {"Kn", barrier.from_flux}, {"sup|r_N|", sizes.flux_misfit}}};
}

/// On an interval, H1 embeds in C0. The error less a line z through its given values is bounded by
/// coercivity.
UniformBound by_embedding(const forms::Formulation& formulation, const Sizes& sizes) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const double alpha = proof::prove_coercivity(formulation, {}, HUGE_VAL);
  if (!(alpha > 0))
    throw enclosure::Unproven("the operator is not proven to be coercive");
  const Interval length = enclosure::volume_of(coarse_mesh);
  const Interval embedding = sqrt(1.0 / tanh(length));
  const auto largest_slope = [&](const mesh::CellsOrFaces& patches, Expr term, const Partial& by) {
    return std::max(0.0, -enclosure::least_over(coarse_mesh, patches,
                                                -call(Op::abs, derivative(expanded(term), field(0, by))))
                              .value);
  };
  Interval continuity;
  for (const Expr term : {formulation.form.flux[0][0], formulation.form.source[0]})
    continuity = continuity + largest_slope(mesh::all_coarse_cells(coarse_mesh), term, {}) +
                 largest_slope(mesh::all_coarse_cells(coarse_mesh), term, {0});
  for (const mesh::Subface& end : mesh::boundary_faces(coarse_mesh))
    if (const forms::BoundaryConditions& rule =
            formulation.boundary.condition_sets[formulation.boundary.set_of(coarse_mesh, end)];
        rule.dirichlet_values.empty())
      continuity = continuity + square(embedding) * largest_slope({end}, rule.flux[0], {});
  const Interval line = sizes.value_misfit * sqrt(length + 4.0 / length);
  return {(sizes.value_misfit + embedding * (2.0 * embedding * sizes.flux_misfit + continuity * line) / alpha)
              .upper,
          (embedding * sizes.l2 / alpha).upper,
          "sup|m| + Ce (|r|_2 + 2 Ce sup|r_N| + gamma |z|_H1) / alpha",
          {{"Ce", embedding.upper},
           {"alpha", alpha},
           {"gamma", continuity.upper},
           {"|z|_H1", line.upper},
           {"sup|r_N|", sizes.flux_misfit}}};
}

UniformBound best_that_holds(const forms::Formulation& formulation, const proof::ScalarModel& model,
                             const Sizes& sizes, const enclosure::Stopping& stopping) {
  try {
    return by_ball(proof::ball_constants(formulation, model), sizes);
  } catch (const enclosure::Unproven&) {
    if (formulation.dim() == 1 && formulation.is_linear &&
        mesh::count_pieces(formulation.coarse_mesh().input) == 1)
      return by_embedding(formulation, sizes);
    return by_barrier(proof::find_barrier(formulation, model, stopping), sizes);
  }
}

} // namespace

UniformBound uniform_bound(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                           double supremum, double mean_square, const enclosure::Stopping& stopping) {
  const proof::ScalarModel model = proof::scalar_model(formulation);
  proof::check_no_interface(formulation, ansatz);
  const auto flux_rows = [&](const forms::BoundaryConditions& rule) {
    return proof::flux_misfit(formulation.form, rule);
  };
  const Sizes sizes{
      supremum, rounded_up(std::sqrt(enclosure::volume_of(formulation.coarse_mesh()).upper * mean_square)),
      proof::enclose_on_boundary(formulation, ansatz, proof::value_misfit, stopping.part(3)).upper,
      proof::enclose_on_boundary(formulation, ansatz, flux_rows, stopping.part(2)).upper};
  if (!std::isfinite(sizes.l2 + sizes.value_misfit + sizes.flux_misfit))
    throw enclosure::Unproven("a residual has no proven supremum");
  UniformBound bound = best_that_holds(formulation, model, sizes, stopping);
  append(bound.constants, {{"sup|m|", sizes.value_misfit}, {"|r|_2", sizes.l2}, {"sup|r|", sizes.supremum}});
  return bound;
}

} // namespace pinncheck::loss_analysis
