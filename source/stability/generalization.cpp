#include "stability/generalization.h"

#include "expression/calculus.h"
#include "proof/barrier.h"
#include "proof/coefficient_range.h"
#include "proof/coercivity_bound.h"
#include "proof/uniform_bound.h"
#include "support/text.h"

namespace pinncheck {
namespace {

/// Proven bounds on the residuals.
struct Sizes {
  double supremum = 0;
  double l2 = 0;
  double value_misfit = 0;
  double flux_misfit = 0;
};

UniformBound by_ball(const BallConstants& ball, const Sizes& sizes) {
  return {sizes.value_misfit,
          std::min(ball.from_l2 * sizes.l2, ball.from_supremum * sizes.supremum),
          "sup|m| + min(K2 |r|_2, Kinf sup|r|)",
          {{"K2", ball.from_l2}, {"Kinf", ball.from_supremum}}};
}

UniformBound by_barrier(const Barrier& barrier, const Sizes& sizes) {
  return {sizes.value_misfit,
          std::max(barrier.from_residual * sizes.supremum, barrier.from_flux * sizes.flux_misfit),
          "sup|m| + max(Kr sup|r|, Kn sup|r_N|)",
          {{"Kr", barrier.from_residual}, {"Kn", barrier.from_flux}, {"sup|r_N|", sizes.flux_misfit}}};
}

/// On an interval, H1 embeds in C0. The error less a line z through its given values is bounded by
/// coercivity.
UniformBound by_embedding(const Problem& problem, const Sizes& sizes) {
  const Domain& domain = problem.domain;
  const double alpha = prove_coercivity(problem, {}, HUGE_VAL);
  if (!(alpha > 0))
    throw Unproven("the operator is not proven to be coercive");
  const Interval length = volume_of(domain);
  const Interval embedding = sqrt(1.0 / tanh(length));
  const auto largest_slope = [&](const std::vector<Patch>& patches, Expr term, const Partial& by) {
    return std::max(
        0.0, -least_over(domain, patches, -call(Op::abs, derivative(expanded(term), field(0, by)))).value);
  };
  Interval continuity;
  for (const Expr term : {problem.form.flux[0][0], problem.form.source[0]})
    continuity =
        continuity + largest_slope(all_boxes(domain), term, {}) + largest_slope(all_boxes(domain), term, {0});
  for (const Patch& end : boundary_sides(domain))
    if (const FaceRule& rule = problem.boundary.rules[problem.boundary.rule_of(domain, end)];
        rule.target.empty())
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

UniformBound best_that_holds(const Problem& problem, const ScalarModel& model, const Sizes& sizes,
                             const Stopping& stopping) {
  try {
    return by_ball(ball_constants(problem, model), sizes);
  } catch (const Unproven&) {
    if (problem.dim() == 1 && problem.is_linear && count_pieces(problem.domain.mesh) == 1)
      return by_embedding(problem, sizes);
    return by_barrier(find_barrier(problem, model, stopping), sizes);
  }
}

} // namespace

UniformBound uniform_bound(const Problem& problem, const Ansatz& ansatz, double supremum, double mean_square,
                           const Stopping& stopping) {
  const ScalarModel model = scalar_model(problem);
  check_no_interface(problem, ansatz);
  const auto flux_rows = [&](const FaceRule& rule) { return flux_misfit(problem.form, rule); };
  const Sizes sizes{supremum, rounded_up(std::sqrt(volume_of(problem.domain).upper * mean_square)),
                    enclose_on_boundary(problem, ansatz, value_misfit, stopping.part(3)).upper,
                    enclose_on_boundary(problem, ansatz, flux_rows, stopping.part(2)).upper};
  if (!std::isfinite(sizes.l2 + sizes.value_misfit + sizes.flux_misfit))
    throw Unproven("a residual has no proven supremum");
  UniformBound bound = best_that_holds(problem, model, sizes, stopping);
  append(bound.constants, {{"sup|m|", sizes.value_misfit}, {"|r|_2", sizes.l2}, {"sup|r|", sizes.supremum}});
  return bound;
}

} // namespace pinncheck
