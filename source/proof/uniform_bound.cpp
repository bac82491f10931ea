#include "proof/uniform_bound.h"

#include "enclosure/coefficient_range.h"
#include "enclosure/continuity.h"
#include "expression/calculus.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

/// The part of the flux that the solution's value carries.
Expr carried(const forms::Formulation& formulation, int axis) {
  return derivative(formulation.form.flux[0][axis], field(0));
}

void check_nonnegative(const mesh::CoarseMesh& coarse_mesh, Expr expression, const std::string& name) {
  if (const enclosure::Least least =
          enclosure::least_over(coarse_mesh, mesh::all_coarse_cells(coarse_mesh), expression);
      !(least.value >= 0))
    throw enclosure::Unproven(
        fmt::format("{} may be negative near {}", name, describe(least.at, coarse_mesh.dim())));
}

} // namespace

double BallConstants::from_flux(double supremum, double l2) const {
  // The supremum serves on sets smaller than the ball of radius s, and the L2 norm on the rest.
  double best = HUGE_VAL;
  for (int halvings = 0; halvings < 60; ++halvings) {
    const Interval s = std::ldexp(radius.lower, -halvings);
    const Interval rest = dim == 1   ? (radius - s) / 2.0
                          : dim == 2 ? log(radius / s) / (2.0 * pi_interval())
                                     : (1.0 / s - 1.0 / radius) / (4.0 * pi_interval());
    best = std::min(best, ((s * supremum + sqrt(max(rest, 0.0)) * l2) / diffusion).upper);
  }
  return best;
}

Expr nonnegative_reaction(const forms::Formulation& formulation, const ScalarModel& model) {
  Expr reaction = model.reaction;
  for (int axis = 0; axis < formulation.dim(); ++axis) {
    if (enclosure::may_jump(carried(formulation, axis)))
      throw enclosure::Unproven("the advection may jump, which would hide a term on the interface");
    reaction = reaction - spatial_derivative(carried(formulation, axis), axis);
  }
  check_nonnegative(formulation.coarse_mesh(), reaction, "c");
  return reaction;
}

BallConstants ball_constants(const forms::Formulation& formulation, const ScalarModel& model) {
  if (model.has_natural_part())
    throw enclosure::Unproven("values are not given on the whole boundary");
  const int dim = formulation.dim();
  Expr damping = nonnegative_reaction(formulation, model);
  for (int axis = 0; axis < dim; ++axis)
    damping = damping - spatial_derivative(derivative(formulation.form.source[0], field(0, {axis})) -
                                               carried(formulation, axis),
                                           axis);
  check_nonnegative(formulation.coarse_mesh(), damping, "c - div(b)");
  const double diffusion = enclosure::least_diffusion(formulation.coarse_mesh(), model.diffusion);
  const Interval volume = enclosure::volume_of(formulation.coarse_mesh());
  const Interval pi = pi_interval();
  const Interval radius = pow(volume.upper / (dim == 1   ? Interval(2)
                                              : dim == 2 ? pi
                                                         : 4.0 * pi / 3.0),
                              1.0 / Interval(dim));
  const Interval squared = dim == 1   ? radius * square(radius) / 6.0
                           : dim == 2 ? square(radius) / (8.0 * pi)
                                      : radius / (12.0 * pi);
  return {dim,
          radius,
          diffusion,
          (sqrt(squared) / diffusion).upper,
          (square(radius) / (2.0 * dim) / diffusion).upper,
          {{"values are given on the whole boundary", "the conditions"},
           {"c >= 0 and c - div(b) >= 0", "intervals on every cell"}}};
}

enclosure::Hypothesis check_no_interface(const forms::Formulation& formulation,
                                         const problem::Ansatz& ansatz) {
  if (ansatz.has_branches())
    throw enclosure::Unproven("the network has branches, so its gradient may jump");
  Exprs coefficients;
  for (const Expr flux : formulation.form.flux[0]) {
    if (enclosure::may_jump(flux))
      throw enclosure::Unproven(
          "a coefficient may jump, and no residual inside the cells sees the flux across the jump");
    for (int j = 0; j < formulation.dim(); ++j)
      append(coefficients, with_partials({derivative(flux, field(0, {j}))}, formulation.dim(), 1));
  }
  const enclosure::Least bounded =
      enclosure::least_over(formulation.coarse_mesh(), mesh::all_coarse_cells(formulation.coarse_mesh()),
                            coefficients, [](const auto&) { return 0; });
  if (bounded.value < 0)
    throw enclosure::Unproven("the diffusion or its gradient may be unbounded near " +
                              describe(bounded.at, formulation.dim()));
  // With no factor that jumps, the equation as written is the normalised one up to its sign.
  if (const Expr written = expanded(formulation.problem.residuals()[0]);
      written != formulation.form.strong[0] && -written != formulation.form.strong[0])
    throw enclosure::Unproven("a coefficient that jumps stands outside div");
  return {"neither the network's gradient nor the flux jumps", "their formulas have no branch"};
}

} // namespace pinncheck::proof
