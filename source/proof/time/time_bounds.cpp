#include "proof/time/time_bounds.h"

#include "evolution/stepper.h"
#include "proof/common/attempt.h"
#include "proof/reconstruction/best_surrogate.h"
#include "proof/time/classes.h"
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
/// The part of the remaining time that goes to refinement. A solution is not begun unless there is time for
/// this many times the last one.
constexpr int refinement_time_parts = 2;
constexpr int cost_growth = 3;
/// Relative to the times: how far the steps keep away from a switch of the data, so that their models do not
/// see it.
constexpr double clearance = 1e-12;
} // namespace effort

/// `step` with the time derivatives of some components as further ones. On [0, 1], the derivative of the
/// Legendre polynomial k is the sum of (4 j + 2) P_j over j = k - 1, k - 3 and so on.
evolution::Step with_derivatives(const evolution::Step& step, const std::vector<int>& differentiated) {
  const int n = step.n_components;
  const int degree = step.time_degree();
  evolution::Step result{step.span, step.mesh, n + count(differentiated), {}};
  for (const Polynomial& piece : step.pieces) {
    Table& rows =
        result.pieces
            .emplace_back(zero_polynomial(piece.dim, piece.degree, (degree + 1) * result.n_components))
            .coefficients;
    for (int k = 0; k <= degree; ++k) {
      std::copy(piece.coefficients[k * n], piece.coefficients[(k + 1) * n], rows[k * result.n_components]);
      for (int i = 0; i < count(differentiated); ++i)
        for (int j = k - 1; j >= 0; j -= 2)
          for (int m = 0; m < rows.points(); ++m)
            rows[j * result.n_components + n + i][m] +=
                (4 * j + 2) / step.span.duration() * piece.coefficients[k * n + differentiated[i]][m];
    }
  }
  return result;
}

/// Collective. The steps of a solution leave a gap of a few roundings where the data switch. There they are
/// shortened a little, and a step of its own, in which nothing changes, bridges the gap.
Surrogate reconstruct(const TimeMajorant& majorant, const evolution::Steps& steps) {
  const TimeSpan whole = majorant.system.problem->evolution.value().span;
  Surrogate surrogate;
  double reached = whole.start;
  std::optional<Draft> last;
  const auto add = [&](Draft draft, const TimeSpan& span) {
    if (!(span.start == reached && span.start < span.end && span.end <= whole.end))
      throw enclosure::Unproven("the steps of the auxiliary solution do not fill the interval");
    draft.during = enclosure::Subspan{span, count(surrogate)};
    surrogate.emplace_back(majorant.system, std::move(draft));
    reached = span.end;
  };
  for (int k = 0; k < count(steps); ++k) {
    TimeSpan span = steps[k]->span;
    const double clearance = std::min(
        effort::clearance * std::max(std::abs(whole.start), std::abs(whole.end)), span.duration() / 4);
    // An error in the flux counts with its time derivative in a wave, and else as it is.
    const double eigenvalue =
        majorant.differentiated.empty() ? 1 / whole.duration() : std::pow(span.duration(), -2);
    const Draft draft =
        draft_of(majorant.system, with_derivatives(*steps[k], majorant.differentiated), eigenvalue);
    if (span.start > reached) {
      span.start += clearance;
      add(last ? frozen_at(*last, 1) : frozen_at(draft, 0), {reached, span.start});
    }
    if (span.end < (k + 1 < count(steps) ? steps[k + 1]->span.start : whole.end))
      span.end -= clearance;
    add(draft, span);
    last = draft;
  }
  if (reached < whole.end)
    add(frozen_at(last.value(), 1), {reached, whole.end});
  return surrogate;
}

/// Collective.
Assessment assess(const TimeMajorant& majorant, const Surrogate& surrogate, double precision) {
  const double duration = majorant.system.problem->evolution.value().span.duration();
  std::vector<StepSizes> steps;
  std::vector<Sizes> during;
  double jumps = 0;
  for (int k = 0; k < count(surrogate); ++k) {
    const TimeSpan span = surrogate[k].during().value().whole;
    // The squares of the terms add up over the steps, and the jumps themselves.
    during.push_back(sum_of(
        sizes_by_cell(surrogate[k], majorant.terms, precision * std::sqrt(span.duration() / duration))));
    const Sizes at_start =
        k == 0 ? sizes_at_start(surrogate[0], majorant.initial_misfits, precision)
               : sizes_of_jumps(surrogate[k - 1], surrogate[k], majorant.state, precision / count(surrogate));
    jumps += weighted_size(majorant.state, at_start);
    steps.push_back({Interval(span.end) - span.start, during.back(), at_start});
  }
  return {jumps + weighted_size(majorant.terms, sum_of(during)),
          attempt([&] { return majorant.conclude(surrogate, steps); })};
}

/// Collective. The refinement loop. It keeps `best` up to date, so that a step may fail.
void refine(const TimeMajorant& majorant, const EvolutionSolver& solver,
            std::chrono::steady_clock::time_point deadline, BestSurrogate& best) {
  double tolerance = effort::first_tolerance;
  while (true) {
    const auto start = std::chrono::steady_clock::now();
    evolution::Steps steps;
    try {
      steps = solver(tolerance);
    } catch (const ComputationError& error) {
      throw enclosure::Unproven(fmt::format("no auxiliary solution was found ({})", error.what()));
    }
    best.consider(reconstruct(majorant, steps), std::bind_front(assess, std::cref(majorant)),
                  fmt::format("in {} steps, with the tolerance {:.0e}", steps.size(), tolerance));
    const auto now = std::chrono::steady_clock::now();
    if (best.is_done() || tolerance == effort::min_tolerance ||
        parallel::any(now + effort::cost_growth * (now - start) > deadline))
      return;
    const double reduction =
        std::clamp(effort::overshoot * best.shortfall(), effort::min_reduction, effort::max_reduction);
    tolerance = std::max(tolerance / reduction, effort::min_tolerance);
  }
}

} // namespace

EvolutionSolver evolution_solver(const forms::Formulation& formulation) {
  return [&formulation, schedule = std::optional<evolution::Schedule>()](double tolerance) mutable {
    if (!schedule)
      schedule = evolution::make_schedule(formulation);
    if (schedule->horizon)
      throw enclosure::Unproven(schedule->horizon->reason);
    evolution::StepperSettings settings = effort::method_for(formulation.problem.variables());
    settings.tolerance = tolerance;
    evolution::Stepper stepper(formulation, *schedule, formulation.problem.evolution.value().span.end,
                               settings);
    evolution::Steps steps;
    while (!stepper.is_done())
      steps.push_back(stepper.advance());
    return steps;
  };
}

ErrorBounds bound_errors_in_time(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                                 const enclosure::Stopping& stopping, const EvolutionSolver& solver) {
  const Expected<ErrorBounds> bounds = attempt([&] {
    const TimeMajorant majorant = time_majorant(formulation);
    BestSurrogate best(majorant.distances, ansatz, stopping);
    const auto deadline = stopping.part(effort::refinement_time_parts).deadline;
    return best.bounds(failure_of([&] { refine(majorant, solver, deadline, best); }));
  });
  return bounds ? *bounds : ErrorBounds{.why_no_other = bounds.reason()};
}

} // namespace pinncheck::proof
