#pragma once

// Recognises meshes of flat cells, on which multigrid stalls and rounding grows.

#include "mesh/subcell.h"

namespace pinncheck::fem {

/// Collective. Of the active cells of all ranks, the fraction that are far thinner than they are long.
double flat_fraction(const mesh::CoarseMesh& coarse_mesh, const std::vector<mesh::Subcell>& active_cells);

} // namespace pinncheck::fem
