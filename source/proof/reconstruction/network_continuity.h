#pragma once

/// A network that uses `region` is one formula in each material, a material being a set of regions. It is
/// seldom exactly continuous, and so has no energy norm. This bounds the correction that makes it continuous.
///
/// Theorem. Let U be given by a continuous formula in each material, and let N materials have an interface.
/// On each interface, let U jump by at most J, and its derivative by each unit coordinate along the face by
/// at most D. Then there is a continuous function V such that V - U obeys the bounds of lifting.h with N J
/// and N D for M and D, and with the width 1/2.

#include "problem/ansatz.h"
#include "proof/common/theorem.h"
#include "proof/reconstruction/lifting.h"

namespace pinncheck::proof {

struct NetworkContinuity {
  /// On V - U. Zero if the network does not use `region`.
  W1InfinityBound correction;
  enclosure::Hypothesis hypothesis;
};

/// Collective. For the `components` of the fields; the correction holds for each. Throws Unproven if the
/// network may jump within a material, or is proven to jump by more than `max_jump` between two. That limit
/// only keeps the result meaningful: any value is sound.
NetworkContinuity prove_network_continuity(const problem::Problem& problem, const problem::Ansatz& ansatz,
                                           const Exprs& components, double max_jump,
                                           const enclosure::Stopping& stopping);

} // namespace pinncheck::proof
