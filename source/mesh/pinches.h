#pragma once

#include "mesh/mesh.h"

namespace pinncheck::mesh {

/// Where cells meet at a node that no chain of faces round it joins, gives each side a node of its own, and
/// warns. A function of finite energy has no value at a point, nor in 3D on an edge, so nothing passes there.
void separate_pinches(Mesh& mesh);

} // namespace pinncheck::mesh
