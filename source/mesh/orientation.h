#pragma once

// A consistent direction for the edges of a mesh of lines, quadrilaterals or hexahedra.

#include "mesh/mesh.h"

#include <optional>

namespace pinncheck::mesh {

/// For each cell, the corner to take as the origin of its axes, such that all cells run along each common
/// edge in the same direction. Nothing if there is no such choice, as on a ring of hexahedra with a half
/// twist. The mesh must hold no simplex.
std::optional<std::vector<int>> consistent_origins(const Mesh& mesh);

} // namespace pinncheck::mesh
