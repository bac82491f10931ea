#pragma once

#include "constants/convergence.h"
#include "mesh/coarse_mesh.h"

namespace pinncheck::constants {

/// Collective. The least C with sup|v| <= C |v| for all v, with no boundary condition: in H1 in 1D, where it
/// has a closed form, and else in H2. There it is the value over polynomials of high degree, and so errs low.
/// Its error comes from those of lower degrees.
Estimated embedding_constant(const mesh::CoarseMesh& coarse_mesh);

} // namespace pinncheck::constants
