#pragma once

#include "problem/ansatz.h"

namespace pinncheck::enclosure {

/// The same function, with any distance function that the network's graph holds moved into the formulas of
/// the components, where vanishing_orders.h can see it. That takes the quotients and roots that are computed
/// from the inputs in steps of a dozen numbers at most, and all that follows them. If one of them feeds a
/// wide layer, or a function that formulas lack, the ansatz is returned as it is.
problem::Ansatz with_inlined_quotients(const problem::Ansatz& ansatz);

/// Whether a formula of the ansatz or a step of its graph divides, or takes a root.
bool has_quotients(const problem::Ansatz& ansatz);

} // namespace pinncheck::enclosure
