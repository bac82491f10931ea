#pragma once

#include "mesh/subcell.h"
#include "numerics/quadrature.h"

namespace pinncheck::mesh {

/// The geometry at a grid of points on one patch.
struct MappedPoints {
  int dim = 1;
  CellOrFace on = {};
  /// In the box's unit coordinates.
  Grid grid = {};
  /// The ids of the regions that the cell belongs to.
  const std::vector<int>* regions = nullptr;
  double longest_edge = 0;
  std::vector<Point> x = {};
  /// As `x`, but a hair's breadth from the patch's rim. Points of the boundary stay on it.
  std::vector<Point> inside = {};
  /// On a side: the outward unit normal.
  std::vector<Point> normal = {};
  /// The rule's weight times the element of volume or area.
  std::vector<double> JxW = {};
  /// The coordinates in space, with two derivatives by the box's unit coordinates.
  Jets mapping = {};
  /// Row a * dim + i is the derivative of unit coordinate a by x_i.
  Table inverse_jacobian = {};
  /// For each side of the box: whether other regions lie beyond it.
  std::array<bool, 6> is_interface = {};
  /// The copy of a periodic face keeps the normal of the original, which points into the copy's cell.
  bool normal_points_inward = false;

  [[nodiscard]] int size() const { return static_cast<int>(x.size()); }
  /// On a side: the unit normal that points into the cell.
  [[nodiscard]] Point inward_normal(int q) const { return (normal_points_inward ? 1 : -1) * normal[q]; }
};

MappedPoints mapped_quadrature(const CoarseMesh& coarse_mesh, const CellOrFace& patch,
                               const Quadrature& rule);

/// In unit coordinates: how far the true interface may lie from a side of this box that follows it.
double interface_tolerance(const CoarseMesh& coarse_mesh, int box);

/// One point of a patch, given in the box's unit coordinates. Its weight means nothing.
MappedPoints mapped_point(const CoarseMesh& coarse_mesh, const CellOrFace& patch, const Point& unit_point);

/// Turns derivatives by the coordinates of a cube of `size` into derivatives in space, up to order 2.
Jets to_physical(const Jets& jets, const MappedPoints& at, double size);

/// For samples of one face from its two sides: the point of `other` that matches each point of `own`.
std::vector<int> matching_points(const MappedPoints& own, const MappedPoints& other);

/// The length of the patch's longest edge.
double longest_edge(const CoarseMesh& coarse_mesh, const CellOrFace& patch);

/// The multilinear map with these vertices, on a grid. A coordinate that a side's vertices share is exact.
std::vector<Point> multilinear(const std::array<Point, 8>& vertices, int dim, const Grid& grid);

} // namespace pinncheck::mesh
