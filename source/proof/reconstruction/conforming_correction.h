#pragma once

/// A stored finite element function is continuous only up to rounding, while integration by parts needs one
/// that is exactly so. This bounds the correction that makes it so.
///
/// Theorem. Let u_h be a polynomial of degree p >= 1 in each unit coordinate on each active cell. Suppose:
///  (1) u_h jumps by at most J across each interior face, and |u_h| <= J on some chosen faces of coarse cells
///      on the boundary, the zero faces;
///  (2) at most n active cells meet at any point;
///  (3) for d > 1, the sizes of active cells that meet at a point differ by a factor of at most 2.
/// Then a continuous w of the same degree vanishes on the zero faces, and satisfies
///   sup|w - u_h| <= L^d (1 + L^(d-1)) n J,      L = 1 + (2 / pi) log(p + 1).
/// J and n are computed, and (3) is checked.

#include "proof/common/faces.h"

namespace pinncheck::proof {

/// The factor before J, for `functions` that hold the cells of all ranks. A periodic face counts as an
/// interior one. Throws Unproven if (3) fails.
double conforming_factor(const mesh::CoarseMesh& coarse_mesh, const fem::PiecewisePolynomial& functions);

/// J, where u_h is one of the `functions`. `faces` are all interior faces, and `is_zero_face` says which
/// boundary faces are zero faces.
double bound_jumps(const mesh::CoarseMesh& coarse_mesh, const fem::PiecewisePolynomial& functions,
                   int function, const std::vector<InteriorFace>& faces,
                   const std::function<bool(const mesh::Subface&)>& is_zero_face);

} // namespace pinncheck::proof
