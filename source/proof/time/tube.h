#pragma once

/// Nonlinear terms s(x, t, u) whose slope ds/du is bounded on some intervals only, such as u^2 or log(u).
///
/// Theorem. Let w be the reconstruction, and let the interval I contain [min w - r, max w + r]. Suppose that
/// the bounds of a theorem, with the range of ds/du on I, give sup|u - w| < r. Then the problem has one
/// bounded solution, and all those bounds hold for it.
///
/// Proof. Continue s linearly outside I. The changed problem has one solution, for which the bounds hold. It
/// stays in I, and so solves the true problem. Any bounded solution of the true problem agrees with it while
/// that is in I, and so always.

#include "proof/reconstruction/distances.h"

namespace pinncheck::proof {

/// Collective. It chooses r. For a scalar problem whose solution is the first function of the surrogate.
/// `errors_within` gives the bounds for an interval I. Throws Unproven unless they stay within r.
SurrogateErrors errors_in_tube(const Surrogate& surrogate,
                               const std::function<SurrogateErrors(const Interval&)>& errors_within);

} // namespace pinncheck::proof
