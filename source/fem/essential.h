#pragma once

#include "fem/space.h"
#include "forms/formulation.h"

namespace pinncheck::fem {

/// Collective. The essential conditions as constraints: interpolated for Lagrange elements, and projected
/// face by face for edge elements. Where faces disagree at a node, the value nearest zero holds, so that a
/// driven lid leaks nothing at its corners.
std::vector<Constraint> essential_constraints(const forms::Formulation& formulation, const Space& space);

} // namespace pinncheck::fem
