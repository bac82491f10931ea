#pragma once

// Pinches: places where cells touch at a node or along an edge, but have no face in common, as two squares do
// at a corner. A function in H1 has no trace on a point, nor in 3D on an edge, so nothing passes through a
// pinch. Continuous elements would join the cells there, and converge very slowly.

#include "mesh/mesh.h"

namespace pinncheck::mesh {

/// Duplicates each node whose cells are not all connected through faces at that node, so that each connected
/// group has its copy. Adds a warning if it does so, and one for a pinched edge that this cannot separate.
void separate_pinches(Mesh& mesh);

} // namespace pinncheck::mesh
