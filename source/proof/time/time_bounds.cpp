#include "proof/time/time_bounds.h"

#include "evolution/stepper.h"
#include "proof/common/attempt.h"
#include "proof/time/classes.h"
#include "proof/time/steps.h"
#include "support/parallel.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

namespace effort {
/// High degrees, since the bounds lie far above the errors. In 2D the Taylor models have a lower order.
evolution::StepperSettings method_for(const Variables& variables) {
  if (!variables.has_domain)
    return {.degree = 1, .stages = 8, .max_dofs = 1e6};
  if (variables.space == 1)
    return {.degree = 7, .stages = 7, .max_dofs = 5e4};
  return {.degree = 5, .stages = 5, .max_dofs = 1e5};
}
/// The tolerance starts here. It then falls by this multiple of the shortfall, within the two limits, down to
/// the last number.
constexpr double first_tolerance = 1e-4;
constexpr double overshoot = 3;
constexpr double min_reduction = 5;
constexpr double max_reduction = 1e3;
constexpr double min_tolerance = 1e-13;
} // namespace effort

/// Collective. The refinement loop. It keeps `best` up to date, so that a step may fail.
void refine(const forms::Formulation& formulation, const TimeMajorant& majorant, BestSurrogate& best) {
  const evolution::Schedule schedule = evolution::make_schedule(formulation);
  double tolerance = effort::first_tolerance;
  while (true) {
    const auto start = std::chrono::steady_clock::now();
    // The first solution may take all the time, as there are no bounds without it.
    const enclosure::Stopping limit = tolerance == effort::first_tolerance
                                          ? enclosure::Stopping{}
                                          : enclosure::Stopping{.deadline = best.deadline()};
    const evolution::Steps steps = auxiliary_steps(formulation, schedule, tolerance, limit);
    best.consider(reconstruct(majorant, drafts_of(majorant, steps)),
                  std::bind_front(assess, std::cref(majorant)),
                  fmt::format("in {} steps, with the tolerance {:.0e}", steps.size(), tolerance));
    if (best.is_done(start) || tolerance == effort::min_tolerance)
      return;
    const double reduction =
        std::clamp(effort::overshoot * best.shortfall(), effort::min_reduction, effort::max_reduction);
    tolerance = std::max(tolerance / reduction, effort::min_tolerance);
  }
}

} // namespace

evolution::Steps auxiliary_steps(const forms::Formulation& formulation, const evolution::Schedule& schedule,
                                 double tolerance, const enclosure::Stopping& stopping) {
  if (schedule.horizon)
    throw enclosure::Unproven(schedule.horizon->reason);
  evolution::StepperSettings settings = effort::method_for(formulation.problem.variables());
  settings.tolerance = tolerance;
  evolution::Steps steps;
  try {
    evolution::Stepper stepper(formulation, schedule, formulation.problem.evolution.value().span.end,
                               settings);
    while (!stepper.is_done()) {
      if (parallel::any(stopping.is_late()))
        throw enclosure::Unproven("the time ran out");
      steps.push_back(stepper.advance());
    }
  } catch (const ComputationError& error) {
    throw enclosure::Unproven(fmt::format("no auxiliary solution was found ({})", error.what()));
  }
  return steps;
}

ErrorBounds bound_errors_in_time(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                                 const enclosure::Stopping& stopping) {
  const Expected<ErrorBounds> bounds = attempt([&] {
    const TimeMajorant majorant = time_majorant(formulation);
    BestSurrogate best(majorant.distances, ansatz, stopping);
    ErrorBounds found = best.bounds(failure_of([&] { refine(formulation, majorant, best); }));
    found.mending = std::max(found.mending, majorant.initial_mending);
    return found;
  });
  return bounds ? *bounds : ErrorBounds{.why_no_other = bounds.reason()};
}

} // namespace pinncheck::proof
