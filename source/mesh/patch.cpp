#include "mesh/patch.h"

#include "mesh/cell_shape.h"
#include "support/text.h"

namespace pinncheck {
namespace {

/// The sides of a cube that lie in those sides of its box that are `chosen`.
template <class Chosen>
std::vector<Patch> rim_sides(const Patch& cube, int dim, const Chosen& chosen) {
  std::vector<Patch> sides;
  for (int side = 0; side < 2 * dim; ++side)
    if (is_on_rim({cube.box, cube.lower, cube.size, side}) && chosen(side))
      sides.push_back({cube.box, cube.lower, cube.size, side});
  return sides;
}

} // namespace

std::vector<Patch> all_boxes(const Domain& domain) {
  std::vector<Patch> patches(domain.boxes.size());
  for (int box = 0; box < count(patches); ++box)
    patches[box].box = box;
  return patches;
}

std::vector<Patch> children(const Patch& patch, int dim) {
  std::vector<Patch> parts;
  for (int corner = 0; corner < 1 << dim; ++corner) {
    if (patch.side >= 0 && ((corner >> (patch.side / 2)) & 1) != patch.side % 2)
      continue;
    Patch part = patch;
    part.size /= 2;
    for (int axis = 0; axis < dim; ++axis)
      part.lower[axis] += ((corner >> axis) & 1) * part.size;
    parts.push_back(part);
  }
  return parts;
}

Patch parent(const Patch& patch) {
  Patch whole{patch.box, patch.lower, 2 * patch.size};
  for (double& coordinate : whole.lower)
    coordinate = std::floor(coordinate / whole.size) * whole.size;
  return whole;
}

std::vector<Patch> boundary_sides(const Domain& domain, const Patch& cube) {
  return rim_sides(cube, domain.dim(), [&](int side) { return domain.boxes[cube.box].neighbours[side] < 0; });
}

std::vector<Patch> periodic_sides(const Domain& domain, const Patch& cube, const Period& period) {
  return rim_sides(cube, domain.dim(),
                   [&](int side) { return period.faces.contains(domain.boxes[cube.box].faces[side]); });
}

std::vector<Patch> boundary_sides(const Domain& domain) {
  std::vector<Patch> sides;
  for (const Patch& box : all_boxes(domain))
    for (const Patch& side : boundary_sides(domain, box))
      sides.push_back(side);
  return sides;
}

Patch opposite(const Domain& domain, const Patch& side) {
  const Box& box = domain.boxes[side.box];
  return {.box = box.neighbours[side.side], .side = box.neighbour_sides[side.side]};
}

Point point_beyond(const Domain& domain, const Patch& side, const Point& unit) {
  if (!is_on_rim(side))
    return unit;
  const Patch other = opposite(domain, side);
  const auto corner_beyond = [&](int corner) {
    int k = 0;
    while (((k >> (other.side / 2)) & 1) != other.side % 2 ||
           domain.identities[domain.boxes[other.box].vertices[k]] !=
               domain.identities[domain.boxes[side.box].vertices[corner]])
      ++k;
    return Point(k & 1, (k >> 1) & 1, k >> 2);
  };
  const int origin = side.side % 2 << (side.side / 2);
  Point result = corner_beyond(origin);
  for (int axis = 0; axis < domain.dim(); ++axis)
    if (axis != side.side / 2)
      result = result + unit[axis] * (corner_beyond(origin | 1 << axis) - corner_beyond(origin));
  return result;
}

Patch facing(const Domain& domain, const Patch& side) {
  Patch other = is_on_rim(side) ? opposite(domain, side) : Patch{.box = side.box, .side = side.side ^ 1};
  const Point centre = point_beyond(domain, side, grid_point(grid_on(side, domain.dim(), {0.5}), 0));
  other.size = side.size;
  for (int axis = 0; axis < domain.dim(); ++axis)
    other.lower[axis] = centre[axis] - side.size * (axis == other.side / 2 ? other.side % 2 : 0.5);
  return other;
}

Grid grid_on(const Patch& patch, int dim, const std::vector<double>& nodes) {
  Grid grid = tensor_grid(dim, nodes);
  if (patch.side >= 0)
    grid[patch.side / 2] = {static_cast<double>(patch.side % 2)};
  for (int axis = 0; axis < dim; ++axis)
    for (double& t : grid[axis])
      t = patch.lower[axis] + patch.size * t;
  return grid;
}

Grid relative_to(const Patch& cube, int dim, Grid grid) {
  for (int axis = 0; axis < dim; ++axis)
    for (double& t : grid[axis])
      t = (t - cube.lower[axis]) / cube.size;
  return grid;
}

Point grid_point(const Grid& grid, int index) {
  const int row = index / count(grid[0]);
  return {grid[0][index % count(grid[0])], grid[1][row % count(grid[1])], grid[2][row / count(grid[1])]};
}

const Round* round_of(const Domain& domain, const Patch& side) {
  const Cell& cell = domain.mesh.cells[domain.boxes[side.box].cell];
  const int face = face_of(domain, side);
  if (face < 0)
    return nullptr;
  // Within one material, a bent edge may be a spiral through a thin ring, and its shape does not matter.
  const auto& cells = domain.mesh.faces[face].cells;
  if (!domain.mesh.faces[face].on_boundary() && cells.size() == 2 &&
      domain.mesh.cells[cells[0]].groups == domain.mesh.cells[cells[1]].groups)
    return nullptr;
  for (const Round& round : cell.rounds)
    if (nodes_at(cell, round.corners) == domain.mesh.faces[face].nodes)
      return &round;
  return nullptr;
}

} // namespace pinncheck
