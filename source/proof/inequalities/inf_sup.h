#pragma once

/// The inf-sup constant of the divergence on a plane domain: a number beta > 0 such that each p of mean zero
/// is the divergence of a field v that vanishes on the boundary and has |grad v| <= |p| / beta.
///
/// Theorem. Let b be the least of the constants b_T of plane_cells.h. Give each interior face F between the
/// cells T and T' the conductance L_F^2 / (6 (D_T + D_T')), where L_F is the flux of its bubble function,
/// about the face's length. Let the second eigenvalue of the graph's Laplacian, with the areas as masses, be
/// at least t. Then
///   1 / beta^2 = 1 / b^2 + (1 + sqrt(2) / b)^2 / t
/// will do. If the whole domain is star-shaped, so will its own constant from plane_cells.h.

#include "proof/common/divergence_system.h"

namespace pinncheck::proof {

/// The better of the two. Throws Unproven if neither holds, or the domain is not plane.
double divergence_inf_sup(const DivergenceSystem& system);

} // namespace pinncheck::proof
