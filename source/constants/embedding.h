#pragma once

// The constant of the Sobolev embedding into the continuous functions. It depends on the domain alone. For a
// proven bound, see proof/stationary/embedding_bound.h.

#include "constants/range.h"
#include "mesh/coarse_mesh.h"

namespace pinncheck::constants {

/// Collective. The least C with sup |v| <= C |v| for all v, with no boundary or periodic condition.
///
/// In 1D the norm is that of H1, and C has a closed form. Otherwise it is that of H2, with each mixed
/// derivative counted once, and C is estimated over polynomials of high degree. That assumes that the
/// supremum is reached at a vertex on the boundary, where the least of the domain surrounds a peak.
Estimate embedding_constant(const mesh::CoarseMesh& coarse_mesh);

} // namespace pinncheck::constants
