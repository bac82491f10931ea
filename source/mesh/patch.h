#pragma once

#include "mesh/domain.h"

#include <tuple>

namespace pinncheck {

/// A cube within a box's unit coordinates, or one side of such a cube.
struct Patch {
  int box = 0;
  Point lower = {};
  double size = 1;
  /// -1 for the cube itself.
  int side = -1;

  bool operator<(const Patch& other) const {
    return std::tie(box, size, lower, side) < std::tie(other.box, other.size, other.lower, other.side);
  }
};

/// Whether a side of a cube lies in a side of its box.
inline bool is_on_rim(const Patch& side) {
  return side.lower[side.side / 2] + side.side % 2 * side.size == side.side % 2;
}

/// Every box, whole.
std::vector<Patch> all_boxes(const Domain& domain);

/// The halves, quarters or eighths of a cube or a side.
std::vector<Patch> children(const Patch& patch, int dim);

/// The cube that a cube was halved from.
Patch parent(const Patch& patch);

/// The sides of a cube that lie on the boundary of the domain.
std::vector<Patch> boundary_sides(const Domain& domain, const Patch& cube);

/// The sides of a cube that lie on the first of two periodic parts.
std::vector<Patch> periodic_sides(const Domain& domain, const Patch& cube, const Period& period);

/// The whole boundary, by the sides of boxes.
std::vector<Patch> boundary_sides(const Domain& domain);

/// The mesh's face that a side on the rim of its box lies in.
inline int face_of(const Domain& domain, const Patch& side) {
  return domain.boxes[side.box].faces[side.side];
}

/// The whole side of a box, seen from the box beyond it.
Patch opposite(const Domain& domain, const Patch& side);

/// A point on the side of a cube, in the unit coordinates of the box that lies beyond that side.
Point point_beyond(const Domain& domain, const Patch& side, const Point& unit);

/// The side of the cube of the same size that a side touches, which must not lie on the boundary.
Patch facing(const Domain& domain, const Patch& side);

/// The grid with `nodes`, given on [0, 1], along each axis of the patch.
Grid grid_on(const Patch& patch, int dim, const std::vector<double>& nodes);

/// A grid within `cube`, in coordinates that make it the unit box.
Grid relative_to(const Patch& cube, int dim, Grid grid);

/// Point `index` of a grid.
Point grid_point(const Grid& grid, int index);

/// The circle or sphere that a side of a box lies on, if there is one.
const Round* round_of(const Domain& domain, const Patch& side);

} // namespace pinncheck
