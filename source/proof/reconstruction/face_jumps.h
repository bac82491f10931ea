#pragma once

/// Rigorous bounds on piecewise polynomials on the faces of a triangulation: on their traces, and on their
/// jumps. They hold for the polynomials that the stored coefficients define, at every point of the face, and
/// are infinite if a coefficient is not finite. A piece may have the time as one more variable, the last.

#include "proof/common/faces.h"

namespace pinncheck::proof {

/// At least the supremum of one function of `piece` on a face of its unit cell.
double bound_trace(const Polynomial& piece, int function, mesh::LocalFace face);

/// At least the supremum of the jump of one of the `functions` across `face`.
double bound_value_jump(const mesh::CoarseMesh& coarse_mesh, const fem::PiecewisePolynomial& functions,
                        int function, const InteriorFace& face);

/// The same for the normal component of one of the pulled-back `fluxes`, which each have a function for each
/// axis.
double bound_flux_jump(const mesh::CoarseMesh& coarse_mesh, const fem::PiecewisePolynomial& fluxes, int flux,
                       const InteriorFace& face);

} // namespace pinncheck::proof
