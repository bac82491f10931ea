#pragma once

// Thin rings between concentric circles in 2D, such as an insulating layer. A straight edge that runs
// obliquely from one circle to the other can leave the ring, which folds its two triangles.

#include "mesh/curved_faces.h"

namespace pinncheck::mesh {

/// Concentric circles bound a thin ring if their radii differ by less than this fraction. Empirical: too
/// small a value leaves folded cells in the rings just above it, and a larger one curves cells for nothing.
constexpr double thin_ring = 0.1;

/// Turns each oblique edge through a thin ring into a spiral about the ring's centre. Edges of the boundary,
/// of a region or among the `facets` keep their shape. It does nothing in 1D and 3D.
void bend_within_rings(Mesh& mesh, const std::vector<Facet>& facets);

} // namespace pinncheck::mesh
