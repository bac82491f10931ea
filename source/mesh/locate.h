#pragma once

#include "mesh/subcell.h"

#include <optional>

namespace pinncheck::mesh {

/// A point in the unit coordinates of a box.
struct Location {
  int coarse_cell = 0;
  Point unit = {};
};

/// Where each point lies; nothing for a point outside. One that misses the domain by no more than the
/// rounding of printed coordinates is moved onto the boundary.
std::vector<std::optional<Location>> locate(const CoarseMesh& coarse_mesh, const std::vector<Point>& points);

} // namespace pinncheck::mesh
