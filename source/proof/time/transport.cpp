#include "proof/time/transport.h"

#include "enclosure/coefficient_range.h"
#include "expression/calculus.h"
#include "proof/common/conditions.h"
#include "proof/common/residual_bounds.h"
#include "proof/common/scalar_model.h"
#include "proof/common/slope_bound.h"
#include "proof/time/tube.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

/// The misfit on the inflow, times the root of |b . n| and as it is.
enum TransportTerm { residual_term, weighted_inflow_term, inflow_term };

struct Transport {
  const problem::Problem* problem = nullptr;
  /// The left side, with a unit mass.
  Expr equation;
  Exprs velocity = {};
  Expr divergence = {};
};

Transport recognise(const forms::Formulation& formulation) {
  const Expr typed = expanded(formulation.form.source[0]);
  const Expr mass = derivative(typed, field(1));
  if (!never_vanishes(formulation.problem, mesh::all_coarse_cells(formulation.coarse_mesh()), mass))
    throw enclosure::Unproven(
        "the coefficient of the time derivative may vanish, or depends on the solution");
  Transport transport{.problem = &formulation.problem, .equation = typed / mass};
  for (int axis = 0; axis < formulation.dim(); ++axis)
    transport.velocity.push_back(derivative(typed, field(0, {axis})) / mass);
  if (any_has(transport.velocity, uses::field) || may_jump_with_fields(typed) || has_mixed_derivative(typed))
    throw enclosure::Unproven("the flow depends on the solution, so shocks may form");
  transport.divergence = divergence_of(transport.velocity);
  return transport;
}

/// Collective. Throws Unproven if the flow may enter where no values are given, or may not be periodic.
void check_inflow(const forms::Formulation& formulation, const DivergenceSystem& system,
                  const Transport& transport) {
  const problem::Problem& problem = formulation.problem;
  const double speed = proven_size(problem, transport.velocity);
  const Expr outflow = dot(transport.velocity, normal_vector(problem.dim())) / speed;
  for (const BoundaryPart& part : system.parts) {
    const bool has_values = !formulation.boundary.condition_sets[part.condition_set].dirichlet_values.empty();
    if (!has_values && !(enclosure::least_over(problem, part.faces, outflow).value >= 0) &&
        !vanishes_on(problem, part.faces, {Expr::make(Op::min, {outflow, 0.0})}))
      throw enclosure::Unproven("the flow may enter where no Dirichlet values are given");
  }
  if (!is_cancelled(bound_periodic_mismatch(problem, {outflow})))
    throw enclosure::Unproven("the flow may differ between periodic faces");
}

SurrogateErrors errors_of(const Transport& transport, Expr reaction, const std::vector<StepSizes>& steps) {
  const Interval mu =
      enclosure::greatest_negative_part(*transport.problem, reaction - 0.5 * transport.divergence);
  const Interval pointwise_mu = enclosure::greatest_negative_part(*transport.problem, reaction);
  if (!mu.is_finite())
    throw enclosure::Unproven("the reaction, or the divergence of the flow, may be unbounded");
  Interval error;
  Interval largest;
  NormsOverTime norms;
  for (const StepSizes& step : steps) {
    const Interval entered = enclosure::norm_from_square(square(error + step.at_start[0].l2()) +
                                                         step.during[weighted_inflow_term].squared);
    error = (exp(mu * step.duration) * (entered + step.integral_of_norm(residual_term))).upper;
    norms.add_step(error, step.duration);
    largest = (exp(pointwise_mu * step.duration) *
               (max(largest + step.at_start[0].largest, step.during[inflow_term].largest) +
                step.duration * step.during[residual_term].largest))
                  .upper;
  }
  const Field& field = transport.problem->fields()[0];
  SurrogateErrors errors{
      .hypotheses = {
          {fmt::format("the equation transports the solution, which is given wherever the flow enters; "
                       "errors grow at a rate of at most about {:.3g}",
                       mu.magnitude()),
           "the equation, and intervals on every cell and face"}}};
  errors.set(field, Norm::l2, norms.l2());
  errors.set(field, Norm::l2_max, norms.largest());
  errors.set(field, Norm::c0, largest.upper);
  errors.set(field, Norm::h1_semi, Absence{"the theorem on transport equations does not bound the gradient"});
  return errors;
}

} // namespace

TimeMajorant transport_majorant(const forms::Formulation& formulation) {
  check_conditions(formulation);
  const Transport transport = recognise(formulation);
  const DivergenceSystem system = empty_system(formulation, 1);
  check_inflow(formulation, system, transport);
  TimeMajorant majorant = scalar_time_majorant(formulation, system);
  majorant.terms = {{.in_cells = {at_surrogate(system, transport.equation)},
                     .weight = std::sqrt(formulation.problem.evolution.value().span.duration())},
                    {.weight = 1},
                    {}};
  const Expr inflow = -dot(transport.velocity, normal_vector(system.dim()));
  for (const BoundaryPart& part : system.parts) {
    const Exprs& values = formulation.boundary.condition_sets[part.condition_set].dirichlet_values;
    Exprs& weighted = majorant.terms[weighted_inflow_term].on_parts.emplace_back();
    Exprs& plain = majorant.terms[inflow_term].on_parts.emplace_back();
    if (values.empty())
      continue;
    const Expr misfit = values[0] - at_surrogate(system, field(0));
    weighted = {call(Op::sqrt, Expr::make(Op::max, {inflow, 0.0})) * misfit};
    plain = {select(compare(Op::less, inflow, 0.0), 0.0, misfit)};
  }
  const std::optional<Expr> reaction = global_slope_bound(formulation.problem, transport.equation);
  majorant.conclude = [=](const Surrogate& surrogate, const std::vector<StepSizes>& steps) {
    if (reaction)
      return errors_of(transport, *reaction, steps);
    return errors_in_tube(surrogate, [&](const Interval& values) {
      return errors_of(transport, slope_bound_on(*transport.problem, transport.equation, values), steps);
    });
  };
  return majorant;
}

} // namespace pinncheck::proof
