#pragma once

#include "mesh/subcell.h"

namespace pinncheck::fem {

/// Collective. The share of the leaves that are far thinner than they are long.
double flat_fraction(const mesh::CoarseMesh& coarse_mesh, const std::vector<mesh::Subcell>& active_cells);

} // namespace pinncheck::fem
