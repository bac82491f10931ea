#pragma once

#include "mesh/mesh.h"

#include <optional>

namespace pinncheck::mesh {

/// For a mesh of boxes alone: a corner of each cell such that, with all edges of the cell pointing away from
/// that corner's sides, neighbours agree on every edge. Nothing if there is none, as on a twisted ring.
std::optional<std::vector<int>> consistent_origins(const Mesh& mesh);

} // namespace pinncheck::mesh
