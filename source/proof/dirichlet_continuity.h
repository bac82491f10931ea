#pragma once

/// Checks that the Dirichlet values are continuous along the boundary. The lifting needs that, and with a
/// jump the solution would have no finite energy.
///
/// Each formula must be continuous by its form. So the values can jump only where two formulas, or two
/// regions, meet: at a vertex or an edge of the coarse mesh. There their difference is enclosed.

#include "forms/formulation.h"
#include "proof/theorem.h"

namespace pinncheck::proof {

/// For a scalar problem. Throws Unproven if the values may jump. `solution_scale` is about sup|u|.
/// ASSUMPTION: a difference below 1e-10 times that counts as rounding.
enclosure::Hypothesis check_dirichlet_continuity(const forms::Formulation& formulation,
                                                 double solution_scale);

} // namespace pinncheck::proof
