#pragma once

// Coarsens a mesh of simplices by local changes, none of which moves a boundary, an interface or the border
// of a part.

#include "mesh/mesh.h"

#include <optional>

namespace pinncheck::mesh {

/// A mesh with the same domain, regions and parts, whose cells are as large as their shapes allow, up to a
/// fraction of the domain. Curved edges and faces, and periodic ones, stay as they are. Straight
/// quadrilaterals become triangles. The shapes of curved cells are judged at their corners only. Nothing in
/// 1D, and for hexahedra. No cell of `mesh` may be folded over its neighbour.
std::optional<Mesh> decimated(const Mesh& mesh);

} // namespace pinncheck::mesh
