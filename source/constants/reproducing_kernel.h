#pragma once

// The best constant in |v(x)| <= C |v| for the H2 norm, over polynomials.
//
// Take a basis phi with the Gram matrix G, and v = c . phi. By Cauchy and Schwarz in the inner product of G,
//
//   v(x)^2 = (c . phi(x))^2 <= (c . G c) (phi(x) . G^-1 phi(x)),
//
// with equality for c = G^-1 phi(x). So C^2 is the last factor: the diagonal of the reproducing kernel. It
// rises with the degree, towards the constant of all of H2.

#include "constants/range.h"
#include "mesh/subcell.h"

namespace pinncheck::constants {

/// Collective, with the same arguments on all ranks. The largest C among `points`, for the norm over the
/// union of `subcells`, in 2D or 3D. The value is that of the highest degree, so it errs low, up to the error
/// of the quadrature. The error is extrapolated from lower degrees.
Estimate point_value_constant(const mesh::CoarseMesh& coarse_mesh, const std::vector<mesh::Subcell>& subcells,
                              const std::vector<Point>& points);

} // namespace pinncheck::constants
