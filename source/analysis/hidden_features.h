#pragma once

#include "problem/problem.h"

namespace pinncheck {

/// Collective. For each leaf: whether a coefficient or a datum takes values on it far beyond those at its
/// quadrature points. Interval arithmetic leads the search, so a narrow source is found wherever it lies.
/// Leaves that `skip` marks are taken to have none.
std::vector<bool> hides_features(const Problem& problem, const std::vector<Patch>& leaves,
                                 const std::vector<bool>& skip);

} // namespace pinncheck
