#pragma once

#include "mesh/curved_faces.h"

namespace pinncheck::mesh {

/// Circles about one centre bound a thin ring if their radii differ by less than this fraction.
constexpr double thin_ring = 0.1;

/// In 2D. A straight edge that runs askew through a thin ring leaves it, and folds its cells. Such edges are
/// bent about the ring's centre. Those of the boundary, of a region or among the `facets` stay straight.
void bend_within_rings(Mesh& mesh, const std::vector<Facet>& facets);

} // namespace pinncheck::mesh
