// Proof. Let X^2 = int m(x) e^2 and D^2 = int A grad e . grad e. Testing with e, and Green's formula for y,
// give
//   X X' + D^2 <= S |e|^2 + B |e|_N^2 + int F . grad e + rho e + int_N rho_N e,
// as in scalar_majorant.cpp. By the trace inequality, |e|_N^2 <= a0 X^2 + 2 a1 X D. Hence
//   B |e|_N^2 <= (B a0 + 4 B^2 a1^2) X^2 + D^2 / 4,      |e|_N <= sqrt(a0 + a1^2 / tau^2) X + tau D.
// With f D <= f^2 + D^2 / 4 and X <= Y, that leaves (Y^2)' <= 2 mu Y^2 + 2 f^2 + 2 r Y. The claimed bound,
// with t for h, is a supersolution of this.

#include "proof/time/parabolic.h"

#include "enclosure/coefficient_range.h"
#include "expression/calculus.h"
#include "proof/common/attempt.h"
#include "proof/common/slope_bound.h"
#include "proof/time/parabolic_supremum.h"
#include "proof/time/tube.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

enum ParabolicTerm { flux_term, source_term, natural_term };
/// The state is e, and then sqrt(m(x)) e.
enum StateTerm { value_state, weighted_state };

/// The constants that do not depend on the reaction.
struct Constants {
  Interval mass;
  Interval diffusion;
  /// c0 and c1.
  TraceFactors trace;
  Interval a0;
  Interval a1;
  Interval tau;

  /// The factor of |rho_N| in r.
  [[nodiscard]] Interval of_natural() const { return sqrt(max(a0 + square(a1 / tau), 0.0)); }
};

Constants constants_of(const ScalarModel& model, const Mass& mass) {
  const Interval k = enclosure::least_diffusion(*model.problem, model.diffusion);
  const TraceFactors trace = factors_of_open_faces(model);
  const Interval a1 = trace.gradient / sqrt(mass.least * k);
  // This tau balances the two terms in rho_N.
  const double tau = std::sqrt(a1.upper * std::sqrt(model.problem->evolution.value().span.duration()));
  return {mass.least, k, trace, trace.value / Interval(mass.least), a1, trace.gradient > 0 ? tau : 1};
}

/// Collective.
Expected<double> bound_supremum(const ScalarModel& model, const Constants& constants,
                                const std::vector<StepSizes>& steps) {
  return attempt([&] {
    const DeGiorgiConstants for_supremum{.dim = model.dim(),
                                         .mass = constants.mass.lower,
                                         .diffusion = constants.diffusion.lower,
                                         .volume = enclosure::volume_of(model.coarse_mesh()).upper,
                                         .lower_order = lower_order_terms(model, constants.trace)};
    double largest = 0;
    for (const StepSizes& step : steps)
      largest = bound_parabolic_supremum(
          for_supremum, rounded_up(largest + step.at_start[value_state].largest), step.duration,
          {step.during[flux_term].largest, step.during[source_term].largest,
           step.during[natural_term].largest});
    if (!std::isfinite(largest))
      throw enclosure::Unproven(
          "a coefficient may be unbounded, or a Robin condition amplifies the solution too strongly");
    return largest;
  });
}

/// Collective. For a model with a c0.
SurrogateErrors errors_of(const ScalarModel& model, const Constants& constants,
                          const std::vector<StepSizes>& steps) {
  const Interval negative_sigma = enclosure::greatest_negative_part(*model.problem, model.sigma);
  const Interval negative_beta = model.negative_part_of_beta();
  const Interval mu = negative_sigma / constants.mass + negative_beta * constants.a0 +
                      square(2.0 * negative_beta * constants.a1);
  if (!mu.is_finite())
    throw enclosure::Unproven("a term of lower order, or the divergence of the advection, may be unbounded");
  Interval y;
  NormsOverTime norms;
  for (const StepSizes& step : steps) {
    const Interval f = step.during[flux_term].l2() / sqrt(constants.diffusion) +
                       constants.tau * step.during[natural_term].l2();
    const Interval r = step.integral_of_norm(source_term) / sqrt(constants.mass) +
                       constants.of_natural() * step.integral_of_norm(natural_term);
    y = (exp(mu * step.duration) *
         (sqrt(square(y + step.at_start[weighted_state].l2()) + 2.0 * square(f)) + r))
            .upper;
    norms.add_step(y / sqrt(constants.mass), step.duration);
  }
  const Field& field = model.problem->fields()[0];
  SurrogateErrors errors{
      .hypotheses = {
          {fmt::format(
               "the problem is scalar and parabolic; its diffusion is at least about {:.3g}, and errors grow "
               "at a rate of at most about {:.3g}",
               constants.diffusion.lower, mu.magnitude()),
           "the equation, and intervals on every cell"}}};
  errors.set(field, Norm::l2, norms.l2());
  errors.set(field, Norm::l2_max, norms.largest());
  errors.set(field, Norm::h1_semi, (y / sqrt(constants.diffusion)).upper);
  errors.set(field, Norm::c0, bound_supremum(model, constants, steps));
  return errors;
}

} // namespace

TimeMajorant parabolic_majorant(const forms::Formulation& formulation, const DivergenceSystem& system,
                                const Mass& mass) {
  const ScalarModel model = semilinear_model(system);
  const Constants constants = constants_of(model, mass);
  const double root_of_duration = std::sqrt(formulation.problem.evolution.value().span.duration());
  TimeMajorant majorant = scalar_time_majorant(formulation, system);
  majorant.terms = {
      {.in_cells = flux_defect(system, 0), .weight = 1 / std::sqrt(constants.diffusion.lower)},
      {.in_cells = {source_defect(system, 0)}, .weight = root_of_duration / std::sqrt(mass.least)},
      {.on_parts = natural_defect(system, 0),
       .weight = constants.tau.upper + root_of_duration * constants.of_natural().upper}};
  for (std::vector<Term>* state : {&majorant.state, &majorant.initial_misfits})
    state->push_back({.in_cells = {call(Op::sqrt, mass.coefficient) * state->front().in_cells[0]}});
  const std::optional<Expr> reaction = global_slope_bound(formulation.problem, model.source);
  majorant.conclude = [=](const Surrogate& surrogate, const std::vector<StepSizes>& steps) {
    if (reaction)
      return errors_of(model.with_reaction(*reaction), constants, steps);
    return errors_in_tube(surrogate, [&](const Interval& values) {
      const Expr slope = slope_bound_on(*model.problem, model.source, values);
      return errors_of(model.with_reaction(slope), constants, steps);
    });
  };
  return majorant;
}

} // namespace pinncheck::proof
