#pragma once

/// Korn's inequality |grad v|^2 <= K^2 |eps(v)|^2, where eps(v) is the symmetric part of the gradient, for
/// the vector fields whose components vanish where they are held.
///
/// Theorem. If all components are held on the whole boundary, K^2 = 2 will do. Otherwise, in 2D, let each
/// coarse cell T have the constants b_T and D_T of plane_cells.h, and set K_T^2 = 2 / b_T^2 and c_T = 4 D_T
/// K_T^2 / 3. For a field r that is a rigid motion on each cell, let
///   j(r) = sum over interior faces of  mean|jump of r|^2 / (c_T + c_T')
///        + sum over faces of the boundary of  mean|held components of r|^2 / c_T,
/// where a mean is the average along the face in its unit coordinate. If j(r) >= t |grad r|^2 for all such r,
/// then K^2 = max K_T^2 + 1 / t will do.

#include "proof/common/divergence_system.h"

namespace pinncheck::proof {

/// K^2, for the field whose components are the functions from `first` on. Throws Unproven if it is not held
/// against all rigid motions, or in 3D not on the whole boundary.
double squared_korn_constant(const DivergenceSystem& system, int first);

} // namespace pinncheck::proof
