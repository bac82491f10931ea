#pragma once

/// Rigorous bounds on piecewise polynomials on the faces of a triangulation: on their traces, and on their
/// jumps. They hold for the polynomials that the stored coefficients define, at every point of the face, and
/// are infinite if a coefficient is not finite.

#include "proof/faces.h"

namespace pinncheck::proof {

/// At least the supremum of |piece| on a face of its unit cell. `piece` holds one function.
double bound_trace(const Polynomial& piece, mesh::LocalFace face);

/// At least the supremum of the jump of a scalar function across `face`.
double bound_value_jump(const mesh::CoarseMesh& coarse_mesh, const fem::PiecewisePolynomial& function,
                        const InteriorFace& face);

/// The same for the normal component of a pulled-back flux, which has one function for each axis.
double bound_flux_jump(const mesh::CoarseMesh& coarse_mesh, const fem::PiecewisePolynomial& flux,
                       const InteriorFace& face);

} // namespace pinncheck::proof
