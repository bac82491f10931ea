#pragma once

// From physical space back to the coarse mesh: where the domain lies, and which cell holds a point.

#include "mesh/bounding_box.h"
#include "mesh/subcell.h"

#include <functional>
#include <optional>

namespace pinncheck::mesh {

/// A point of the domain.
struct Location {
  int coarse_cell = 0;
  /// The point in the unit coordinates of that cell.
  Point unit = {};
  /// In a problem with time. `locate` leaves it empty.
  std::optional<double> time = {};
};

/// Where each point lies; nothing for a point outside the domain. One that misses the domain by no more than
/// the rounding of printed coordinates is moved onto the boundary. A point on a face gets either of its
/// cells.
///
/// Each call builds a search tree and then runs on all threads, so pass many points at once.
std::vector<std::optional<Location>> locate(const CoarseMesh& coarse_mesh, const std::vector<Point>& points);

/// The same for one point at a time, with a search tree that is built once. The mesh must outlive it.
using Locator = std::function<std::optional<Location>(const Point&)>;
Locator locator_of(const CoarseMesh& coarse_mesh);

/// The bounding box of the nodes, and of a few points on each curved outer face, periodic ones included. It
/// is exact for straight cells. A curved face may reach slightly beyond it, so it is no enclosure for a
/// proof.
BoundingBox domain_bounding_box(const CoarseMesh& coarse_mesh);

} // namespace pinncheck::mesh
