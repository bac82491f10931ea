#pragma once

/// Checks that the Dirichlet values are continuous along the boundary. The lifting needs that, and with a
/// jump the solution would have no finite energy.
///
/// Each formula must be continuous by its form, also in time. So the values can jump only where two formulas,
/// two regions or two periodic parts meet: at a vertex or an edge of the coarse mesh. They nearly always do,
/// by rounding: in double precision sin(pi) is 1.2e-16, so `u = sin(pi*x)` beside `u = 0` jumps. The bounds
/// then hold for all continuous values near the formulas (reconstruction.h), and so for those that were
/// meant.

#include "proof/common/divergence_system.h"
#include "proof/common/theorem.h"

namespace pinncheck::proof {

/// Throws Unproven if a formula may jump, or two are seen to differ by more than rounding where they meet.
/// `solution_scale` is about sup|u|.
enclosure::Hypothesis check_dirichlet_continuity(const DivergenceSystem& system, double solution_scale);

} // namespace pinncheck::proof
