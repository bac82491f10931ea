#include "mesh/subcell.h"

#include "mesh/cell_shape.h"
#include "support/containers.h"

namespace pinncheck::mesh {
namespace {

/// The faces of a subcell that lie in those faces of its coarse cell that are `chosen`.
template <class Chosen>
std::vector<Subface> rim_sides(const Subcell& cell, int dim, const Chosen& chosen) {
  std::vector<Subface> sides;
  for (int number = 0; number < 2 * dim; ++number)
    if (is_in_coarse_face({cell, {number}}) && chosen(number))
      sides.push_back({cell, {number}});
  return sides;
}

/// The child that touches one vertex of `cell`.
Subcell child_at(Subcell cell, int vertex, int dim) {
  cell.size /= 2;
  for (int axis = 0; axis < dim; ++axis)
    cell.lower[axis] += ((vertex >> axis) & 1) * cell.size;
  return cell;
}

} // namespace

std::vector<Subcell> all_coarse_cells(const CoarseMesh& coarse_mesh) {
  std::vector<Subcell> cells(coarse_mesh.cells.size());
  for (int index = 0; index < count(cells); ++index)
    cells[index].coarse_cell = index;
  return cells;
}

std::vector<Subface> all_coarse_faces(const CoarseMesh& coarse_mesh) {
  std::vector<Subface> faces;
  for (const Subcell& cell : all_coarse_cells(coarse_mesh))
    for (const LocalFace face : local_faces(coarse_mesh.dim()))
      faces.push_back({cell, face});
  return faces;
}

std::vector<Subcell> children(const Subcell& cell, int dim) {
  std::vector<Subcell> parts;
  for (int vertex = 0; vertex < 1 << dim; ++vertex)
    parts.push_back(child_at(cell, vertex, dim));
  return parts;
}

std::vector<Subface> children(const Subface& side, int dim) {
  std::vector<Subface> parts;
  for (int vertex = 0; vertex < 1 << dim; ++vertex)
    if (side.face.has_vertex(vertex))
      parts.push_back({child_at(side.cell, vertex, dim), side.face});
  return parts;
}

CellsOrFaces children(const CellOrFace& patch, int dim) {
  if (patch.is_face())
    return children(patch.as_face(), dim);
  return children(patch.cell, dim);
}

Subcell parent(const Subcell& cell) {
  Subcell whole{cell.coarse_cell, cell.lower, 2 * cell.size};
  for (double& coordinate : whole.lower)
    coordinate = std::floor(coordinate / whole.size) * whole.size;
  return whole;
}

std::vector<Subface> boundary_faces(const CoarseMesh& coarse_mesh, const Subcell& cell) {
  return rim_sides(cell, coarse_mesh.dim(),
                   [&](int face) { return coarse_mesh.cells[cell.coarse_cell].neighbours[face] < 0; });
}

std::vector<Subface> periodic_faces(const CoarseMesh& coarse_mesh, const Subcell& cell,
                                    const Period& period) {
  return rim_sides(cell, coarse_mesh.dim(), [&](int face) {
    return period.faces.contains(coarse_mesh.cells[cell.coarse_cell].input_faces[face]);
  });
}

std::vector<Subface> boundary_faces(const CoarseMesh& coarse_mesh) {
  std::vector<Subface> sides;
  for (const Subcell& cell : all_coarse_cells(coarse_mesh))
    append(sides, boundary_faces(coarse_mesh, cell));
  return sides;
}

Subface neighbouring_coarse_face(const CoarseMesh& coarse_mesh, const Subface& side) {
  const CoarseCell& box = coarse_mesh.cells[side.cell.coarse_cell];
  return {{box.neighbours[side.face.number]}, {box.neighbour_faces[side.face.number]}};
}

Point point_in_neighbour(const CoarseMesh& coarse_mesh, const Subface& side, const Point& unit) {
  if (!is_in_coarse_face(side))
    return unit;
  const Subface other = neighbouring_coarse_face(coarse_mesh, side);
  const auto corner_beyond = [&](int corner) {
    int k = 0;
    while (!other.face.has_vertex(k) ||
           coarse_mesh.periodic_ids[coarse_mesh.cells[other.cell.coarse_cell].vertices[k]] !=
               coarse_mesh.periodic_ids[coarse_mesh.cells[side.cell.coarse_cell].vertices[corner]])
      ++k;
    return Point(k & 1, (k >> 1) & 1, k >> 2);
  };
  const int origin = side.face.coordinate() << side.face.axis();
  Point result = corner_beyond(origin);
  for (int axis = 0; axis < coarse_mesh.dim(); ++axis)
    if (axis != side.face.axis())
      result = result + unit[axis] * (corner_beyond(origin | 1 << axis) - corner_beyond(origin));
  return result;
}

Subface neighbouring_face(const CoarseMesh& coarse_mesh, const Subface& side) {
  Subface other = is_in_coarse_face(side) ? neighbouring_coarse_face(coarse_mesh, side)
                                          : Subface{{side.cell.coarse_cell}, side.face.opposite()};
  const Point centre =
      point_in_neighbour(coarse_mesh, side, grid_point(grid_on(side, coarse_mesh.dim(), {0.5}), 0));
  other.cell.size = side.cell.size;
  for (int axis = 0; axis < coarse_mesh.dim(); ++axis)
    other.cell.lower[axis] =
        centre[axis] - side.cell.size * (axis == other.face.axis() ? other.face.coordinate() : 0.5);
  return other;
}

Grid grid_on(const CellOrFace& patch, int dim, const std::vector<double>& nodes) {
  Grid grid = tensor_grid(dim, nodes);
  if (patch.is_face())
    grid[patch.face->axis()] = {static_cast<double>(patch.face->coordinate())};
  for (int axis = 0; axis < dim; ++axis)
    for (double& t : grid[axis])
      t = patch.cell.lower[axis] + patch.cell.size * t;
  return grid;
}

Grid relative_to(const Subcell& cell, int dim, Grid grid) {
  for (int axis = 0; axis < dim; ++axis)
    for (double& t : grid[axis])
      t = (t - cell.lower[axis]) / cell.size;
  return grid;
}

Point grid_point(const Grid& grid, int index) {
  const int row = index / count(grid[0]);
  return {grid[0][index % count(grid[0])], grid[1][row % count(grid[1])], grid[2][row / count(grid[1])]};
}

const SphericalManifold* spherical_manifold_of(const CoarseMesh& coarse_mesh, const Subface& side) {
  const Cell& cell = coarse_mesh.input.cells[coarse_mesh.cells[side.cell.coarse_cell].input_cell];
  const int face = input_face_of(coarse_mesh, side);
  if (face < 0)
    return nullptr;
  // Within one material, a bent edge may be a spiral through a thin ring, and its shape does not matter.
  const auto& cells = coarse_mesh.input.faces[face].cells;
  if (!coarse_mesh.input.faces[face].on_boundary() && cells.size() == 2 &&
      coarse_mesh.input.cells[cells[0]].groups == coarse_mesh.input.cells[cells[1]].groups)
    return nullptr;
  for (const SphericalManifold& round : cell.spherical_manifolds)
    if (nodes_at(cell, round.corners) == coarse_mesh.input.faces[face].nodes)
      return &round;
  return nullptr;
}

} // namespace pinncheck::mesh
