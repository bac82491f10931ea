#include "proof/uniform_bound.h"

#include "expression/calculus.h"
#include "proof/coefficient_range.h"
#include "proof/continuity.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck {
namespace {

/// The part of the flux that the solution's value carries.
Expr carried(const Problem& problem, int axis) {
  return derivative(problem.form.flux[0][axis], field(0));
}

void check_nonnegative(const Domain& domain, Expr expression, const std::string& name) {
  if (const Least least = least_over(domain, all_boxes(domain), expression); !(least.value >= 0))
    throw Unproven(fmt::format("{} may be negative near {}", name, describe(least.at, domain.dim())));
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

Expr nonnegative_reaction(const Problem& problem, const ScalarModel& model) {
  Expr reaction = model.reaction;
  for (int axis = 0; axis < problem.dim(); ++axis) {
    if (may_jump(carried(problem, axis)))
      throw Unproven("the advection may jump, which would hide a term on the interface");
    reaction = reaction - spatial_derivative(carried(problem, axis), axis);
  }
  check_nonnegative(problem.domain, reaction, "c");
  return reaction;
}

BallConstants ball_constants(const Problem& problem, const ScalarModel& model) {
  if (model.has_natural_part())
    throw Unproven("values are not given on the whole boundary");
  const int dim = problem.dim();
  Expr damping = nonnegative_reaction(problem, model);
  for (int axis = 0; axis < dim; ++axis)
    damping =
        damping - spatial_derivative(
                      derivative(problem.form.source[0], field(0, {axis})) - carried(problem, axis), axis);
  check_nonnegative(problem.domain, damping, "c - div(b)");
  const double diffusion = least_diffusion(problem.domain, model.diffusion);
  const Interval volume = volume_of(problem.domain);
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

Hypothesis check_no_interface(const Problem& problem, const Ansatz& ansatz) {
  if (ansatz.has_branches())
    throw Unproven("the network has branches, so its gradient may jump");
  Exprs coefficients;
  for (const Expr flux : problem.form.flux[0]) {
    if (may_jump(flux))
      throw Unproven(
          "a coefficient may jump, and no residual inside the cells sees the flux across the jump");
    for (int j = 0; j < problem.dim(); ++j)
      append(coefficients, with_partials({derivative(flux, field(0, {j}))}, problem.dim(), 1));
  }
  const Least bounded =
      least_over(problem.domain, all_boxes(problem.domain), coefficients, [](const auto&) { return 0; });
  if (bounded.value < 0)
    throw Unproven("the diffusion or its gradient may be unbounded near " +
                   describe(bounded.at, problem.dim()));
  // With no factor that jumps, the equation as written is the normalised one up to its sign.
  if (const Expr written = expanded(problem.residuals()[0]);
      written != problem.form.strong[0] && -written != problem.form.strong[0])
    throw Unproven("a coefficient that jumps stands outside div");
  return {"neither the network's gradient nor the flux jumps", "their formulas have no branch"};
}

} // namespace pinncheck
