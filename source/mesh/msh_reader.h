#pragma once

#include "mesh/raw_mesh.h"

namespace pinncheck {

/// Reads the bytes of a Gmsh file of version 2.2 or 4.1, ASCII or binary. `source` names it in messages.
RawMesh read_msh(std::string bytes, const std::string& source);

} // namespace pinncheck
