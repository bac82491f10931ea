#pragma once

/// Encloses |||U - w|||, the distance of a network from a reconstruction in the energy norm of
/// energy_constants.h. With A = L L^T, its square is the integral of
///   |L^T grad(U - w)|^2 + (sqrt(sigma+) (U - w))^2
/// over the cells, plus that of (sqrt(beta+) (U - w))^2 over the natural faces. So it is one L2 norm.

#include "enclosure/branch_and_bound.h"
#include "proof/reconstruction.h"
#include "proof/scalar_model.h"

namespace pinncheck::proof {

/// Collective. The enclosure also holds with U + c for U, for every c within `correction`: so for the
/// continuous function of network_continuity.h, and for U itself, with its gradient taken cell by cell.
enclosure::Enclosure energy_distance(const forms::Formulation& formulation, const ScalarModel& model,
                                     const Reconstruction& reconstruction, const problem::Ansatz& ansatz,
                                     const W1InfinityBound& correction, const enclosure::Stopping& stopping);

} // namespace pinncheck::proof
