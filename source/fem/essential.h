#pragma once

#include "fem/space.h"
#include "problem/problem.h"

namespace pinncheck {

/// Collective. The essential conditions as constraints: interpolated for Lagrange elements, and projected
/// face by face for edge elements. Where faces disagree at a node, the value nearest zero holds, so that a
/// driven lid leaks nothing at its corners.
std::vector<Constraint> essential_constraints(const Problem& problem, const Space& space);

} // namespace pinncheck
