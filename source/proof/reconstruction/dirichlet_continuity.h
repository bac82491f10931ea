#pragma once

/// Checks that the Dirichlet values are continuous along the boundary. The lifting needs that, and with a
/// jump the solution would have no finite energy.
///
/// Each formula must be continuous by its form, also in time. So the values can jump only where two formulas,
/// two regions or two periodic parts meet: at a vertex or an edge of the coarse mesh. There their difference
/// is enclosed.
///
/// It is seldom zero: in double precision sin(pi) is 1.2e-16, so `u = sin(pi*x)` beside `u = 0` jumps, by
/// some J. The bounds are then about continuous values within J of the formulas, whose derivatives along the
/// boundary and in time differ from the formulas' by no more than those of the finite element solution do at
/// their worst. They hold for all such values, since the lifting allows for them (reconstruction.h).

#include "proof/common/divergence_system.h"
#include "proof/common/theorem.h"

namespace pinncheck::proof {

/// At least J. Throws Unproven if a formula may jump, or two may differ by more than rounding where they
/// meet. `scales` are about the largest values of the functions.
double bound_dirichlet_jump(const DivergenceSystem& system, const std::vector<double>& scales);

/// What the user is told, given that bound.
enclosure::Hypothesis continuity_hypothesis(double jump);

} // namespace pinncheck::proof
