#include "problem/sign_changes.h"

#include "problem/enclose.h"
#include "support/containers.h"

namespace pinncheck::problem {

std::optional<SignChanges> find_sign_changes(Expr function, const Interval& range) {
  // Enough for some hundreds of roots, at about two intervals for each binary digit of each.
  constexpr int max_intervals = 100000;
  // The next two are relative to the range's magnitude. Bisection ends when no number lies between the ends,
  // but about zero that would take a thousand halvings, so there it ends at this width.
  constexpr double min_width = 0x1p-80;
  // Some tens of roundings: intervals with a narrower gap between them form one cluster.
  constexpr double cluster_gap = 1e-14;

  if (!range.is_finite())
    return std::nullopt;
  const Tape tape({function});
  const auto values_on = [&](const Interval& interval) { return enclose(tape, {}, {interval}, {})[0]; };
  const double scale = range.magnitude();
  SignChanges result;
  // A stack with the leftmost interval on top, so that the clusters come in order.
  std::vector<Interval> pending{range};
  int n_examined = 0;
  while (!pending.empty()) {
    if (++n_examined > max_intervals)
      return std::nullopt;
    const Interval interval = pending.back();
    pending.pop_back();
    const Interval values = values_on(interval);
    if (!values.contains(0) || values.magnitude() == 0)
      continue;
    const double middle = interval.middle();
    if (!values_on(interval.lower).is_finite() && !values_on(interval.upper).is_finite() &&
        !values_on(middle).is_finite()) {
      // Three points suggest that the function is undefined here.
      result.is_complete = false;
      continue;
    }
    const double width = interval.upper - interval.lower;
    const bool is_lost_in_rounding = width <= cluster_gap * scale && values_on(interval.lower).contains(0) &&
                                     values_on(interval.upper).contains(0);
    const bool can_be_halved =
        width > min_width * scale && interval.lower < middle && middle < interval.upper;
    if (can_be_halved && !is_lost_in_rounding)
      append(pending, {{middle, interval.upper}, {interval.lower, middle}});
    else if (!result.clusters.empty() && interval.lower <= result.clusters.back().upper + cluster_gap * scale)
      result.clusters.back().upper = interval.upper;
    else
      result.clusters.push_back(interval);
  }
  return result;
}

} // namespace pinncheck::problem
