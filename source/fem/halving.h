#pragma once

#include "fem/triangulation.h"
#include "mesh/refinement.h"

namespace pinncheck::fem {

/// Collective. Refines until none of `halved` is active, and rebalances. Neighbours may force more cells to
/// be halved.
void halve(const mesh::HalvedCells& halved, Triangulation& triangulation);

} // namespace pinncheck::fem
