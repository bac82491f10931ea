#pragma once

// The geometric check that a mesh from a file is conforming. Cells are joined only where they have a whole
// face in common, and any other face is boundary. So cells that merely touch, as at a hanging node, would
// silently be solved with a wall between them.

#include "mesh/mesh.h"

namespace pinncheck::mesh {

/// Throws an InputError if cells overlap, touch across faces that do not match, or curve a common face
/// differently. Adds a warning to the mesh for a slit, which has coincident nodes on its two sides and may be
/// meant, or else for a very thin gap.
///
/// Distances are judged by the thickness of the cells nearby, which is their smallest height over a face. The
/// work is O(n log n) for n cells.
void check_conformity(Mesh& mesh);

} // namespace pinncheck::mesh
