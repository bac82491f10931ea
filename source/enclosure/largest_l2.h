#pragma once

#include "enclosure/branch_and_bound.h"

namespace pinncheck::enclosure {

/// Collective. The supremum, over all instants, of the L2 norm in space of v. All prisms must last. Those of
/// each step must partition the domain times that step.
Enclosure enclose_largest_l2(const mesh::CoarseMesh& coarse_mesh, const Prisms& prisms,
                             const Enclosing& function, const Stopping& stopping);

} // namespace pinncheck::enclosure
