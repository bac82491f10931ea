#pragma once

/// Checks that the Dirichlet values are continuous along the boundary. The lifting needs that, and with a
/// jump the solution would have no finite energy.
///
/// Each formula must be continuous by its form, also in time. So the values can jump only where two formulas,
/// two regions or two periodic parts meet: at a vertex or an edge of the coarse mesh. There their difference
/// is enclosed.
///
/// It is seldom zero: in double precision sin(pi) is 1.2e-16, so `u = sin(pi*x)` beside `u = 0` jumps. The
/// bounds are then about continuous values that lie as near to the formulas as these lie to each other. They
/// hold for all such values, since the lifting allows for them (reconstruction.h).

#include "proof/common/divergence_system.h"
#include "proof/common/theorem.h"

namespace pinncheck::proof {

/// Throws Unproven if a formula may jump, or two may differ by more than rounding where they meet. `scales`
/// are about the largest values of the functions.
enclosure::Hypothesis check_dirichlet_continuity(const DivergenceSystem& system,
                                                 const std::vector<double>& scales);

} // namespace pinncheck::proof
