#pragma once

/// A lower bound on the largest error, for any problem.
///
/// Theorem. Suppose that at some point a condition reads a . u + g = 0, where u is one field, a and g hold no
/// field, and a is not zero. Then the network's residual there is a . e, and so sup|e| >= |a . U + g| / |a|.

#include "problem/ansatz.h"
#include "proof/common/figures.h"

namespace pinncheck::proof {

/// Collective. The best such bound from the conditions that are imposed on the boundary, and from the initial
/// conditions. Values on an outflow are not imposed, so a field that is only transported has the latter
/// alone.
ProvenBound bound_by_misfits(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                             const Field& field, const enclosure::Stopping& stopping);

} // namespace pinncheck::proof
