#include "proof/time/steps.h"

#include "proof/common/attempt.h"
#include "support/parallel.h"

namespace pinncheck::proof {
namespace {

namespace effort {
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

} // namespace

std::vector<Draft> drafts_of(const TimeMajorant& majorant, const evolution::Steps& steps) {
  const TimeSpan whole = majorant.system.problem->evolution.value().span;
  std::vector<Draft> drafts;
  double reached = whole.start;
  const auto add = [&](Draft draft, const TimeSpan& own_span) {
    // All ranks must mean the same step.
    const TimeSpan span = parallel::of_first_rank(std::vector{own_span})[0];
    if (!(span.start == reached && span.start < span.end && span.end <= whole.end))
      throw enclosure::Unproven("the steps of the auxiliary solution do not fill the interval");
    draft.during = enclosure::Subspan{span, count(drafts)};
    drafts.push_back(std::move(draft));
    reached = span.end;
  };
  for (int k = 0; k < count(steps); ++k) {
    TimeSpan span = steps[k]->span;
    const double clearance = std::min(
        effort::clearance * std::max(std::abs(whole.start), std::abs(whole.end)), span.duration() / 4);
    // For `equilibrate`: how much more a defect in the flux costs than one in the source. In a wave it counts
    // with its time derivative.
    const double eigenvalue =
        majorant.differentiated.empty() ? 1 / whole.duration() : std::pow(span.duration(), -2);
    const Draft draft =
        draft_of(majorant.system, with_derivatives(*steps[k], majorant.differentiated), eigenvalue);
    if (span.start > reached) {
      span.start += clearance;
      add(drafts.empty() ? frozen_at(draft, 0) : frozen_at(drafts.back(), 1), {reached, span.start});
    }
    if (span.end < (k + 1 < count(steps) ? steps[k + 1]->span.start : whole.end))
      span.end -= clearance;
    add(draft, span);
  }
  if (reached < whole.end)
    add(frozen_at(drafts.at(drafts.size() - 1), 1), {reached, whole.end});
  return drafts;
}

Surrogate reconstruct(const TimeMajorant& majorant, std::vector<Draft> drafts) {
  Surrogate surrogate;
  for (Draft& draft : drafts)
    surrogate.emplace_back(majorant.system, std::move(draft));
  return surrogate;
}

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

} // namespace pinncheck::proof
