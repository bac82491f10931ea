#pragma once

#include "io/meshes/geometry.h"

#include <optional>

namespace pinncheck::io {

/// A tensor grid that follows `interfaces`, if the geometry is one box and they are many planes along its
/// sides, as those of a table are. The mesh generator would take minutes over them, and make six times the
/// cells or more. `unfitted` is a mesh of the box, whose regions and parts the grid gets.
std::optional<mesh::Mesh> box_grid(const Geometry& geometry, const mesh::Mesh& unfitted,
                                   const std::vector<mesh::Interface>& interfaces);

} // namespace pinncheck::io
