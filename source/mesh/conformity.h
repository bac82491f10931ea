#pragma once

#include "mesh/mesh.h"

namespace pinncheck::mesh {

/// Refuses a mesh whose cells overlap, or touch across faces that do not match, as at a hanging node: such a
/// seam would pass for a wall. Warns of a slit, which has twin nodes on its two sides, and of a very thin
/// gap.
///
/// Distances are judged by the thickness of the cells nearby, and the work is n log n.
void check_conformity(Mesh& mesh);

} // namespace pinncheck::mesh
