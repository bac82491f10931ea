#include "mesh/subcell.h"

#include "mesh/cell_shape.h"
#include "support/assertions.h"
#include "support/containers.h"

namespace pinncheck::mesh {
namespace {

/// The faces of a subcell that lie in those faces of its coarse cell for which `is_chosen` holds.
template <class Predicate>
std::vector<Subface> faces_in_coarse_faces(const Subcell& cell, int dim, const Predicate& is_chosen) {
  std::vector<Subface> faces;
  for (int number = 0; number < 2 * dim; ++number) {
    const Subface subface{cell, {number}};
    if (is_in_coarse_face(subface) && is_chosen(subface))
      faces.push_back(subface);
  }
  return faces;
}

/// The child that touches one vertex of `cell`.
Subcell child_at(Subcell cell, int vertex, int dim) {
  cell.size /= 2;
  for (int axis = 0; axis < dim; ++axis)
    cell.lower[axis] += vertex_coordinate(vertex, axis) * cell.size;
  return cell;
}

/// The unit coordinates of the vertex of a coarse cell's face that has this periodic id.
Point find_vertex(const CoarseMesh& coarse_mesh, const Subface& subface, int periodic_id) {
  const CoarseCell& cell = coarse_mesh.cells[subface.cell.coarse_cell];
  int vertex = 0;
  while (!subface.face.has_vertex(vertex) ||
         coarse_mesh.periodic_ids[cell.vertices.at(vertex)] != periodic_id)
    ++vertex;
  return Point(vertex_coordinate(vertex, 0), vertex_coordinate(vertex, 1), vertex_coordinate(vertex, 2));
}

} // namespace

void assert_face_exists(const CellOrFace& entity, int dim) {
  PINNCHECK_ASSERT(!entity.face || entity.face->exists_in(dim), "a cell in {}D has no face {}", dim,
                   entity.face->number);
}

int points_per_axis(int n_entities, int dim, double n_points) {
  if (dim == 0 || n_entities == 0)
    return 2;
  return 2 * static_cast<int>(std::ceil(std::pow(n_points / n_entities, 1.0 / dim) / 2));
}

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
  std::vector<Subcell> result;
  for (int vertex = 0; vertex < 1 << dim; ++vertex)
    result.push_back(child_at(cell, vertex, dim));
  return result;
}

std::vector<Subface> children(const Subface& subface, int dim) {
  assert_face_exists(subface, dim);
  std::vector<Subface> result;
  for (int vertex = 0; vertex < 1 << dim; ++vertex)
    if (subface.face.has_vertex(vertex))
      result.push_back({child_at(subface.cell, vertex, dim), subface.face});
  return result;
}

CellsOrFaces children(const CellOrFace& entity, int dim) {
  if (entity.is_face())
    return children(entity.as_face(), dim);
  return children(entity.cell, dim);
}

Subcell parent(const Subcell& cell) {
  Subcell result{cell.coarse_cell, cell.lower, 2 * cell.size};
  for (double& coordinate : result.lower)
    coordinate = std::floor(coordinate / result.size) * result.size;
  return result;
}

std::vector<Subface> boundary_faces(const CoarseMesh& coarse_mesh, const Subcell& cell) {
  return faces_in_coarse_faces(cell, coarse_mesh.dim(), [&](const Subface& subface) {
    return coarse_mesh.cells[cell.coarse_cell].at_boundary(subface.face);
  });
}

std::vector<Subface> boundary_faces(const CoarseMesh& coarse_mesh) {
  std::vector<Subface> faces;
  for (const Subcell& cell : all_coarse_cells(coarse_mesh))
    append(faces, boundary_faces(coarse_mesh, cell));
  return faces;
}

std::vector<Subface> boundary_faces_among(const CoarseMesh& coarse_mesh,
                                          const std::vector<int>& input_faces) {
  std::vector<Subface> faces = boundary_faces(coarse_mesh);
  std::erase_if(faces, [&](const Subface& face) {
    return !std::ranges::binary_search(input_faces, input_face_of(coarse_mesh, face));
  });
  return faces;
}

std::vector<Subface> periodic_faces(const CoarseMesh& coarse_mesh, const Subcell& cell,
                                    const Period& period) {
  return faces_in_coarse_faces(cell, coarse_mesh.dim(), [&](const Subface& subface) {
    return period.faces.contains(input_face_of(coarse_mesh, subface));
  });
}

std::vector<Subface> periodic_faces(const CoarseMesh& coarse_mesh, const Period& period) {
  std::vector<Subface> faces;
  for (const Subcell& cell : all_coarse_cells(coarse_mesh))
    append(faces, periodic_faces(coarse_mesh, cell, period));
  return faces;
}

bool is_periodic(const CoarseMesh& coarse_mesh, const Subface& subface) {
  if (!is_in_coarse_face(subface))
    return false;
  const int face = input_face_of(coarse_mesh, subface);
  return face != no_input_face && coarse_mesh.input.faces[face].is_periodic;
}

void make_neighbours(CoarseMesh& coarse_mesh, const Subface& first, const Subface& second) {
  const auto link = [&](const Subface& from, const Subface& to) {
    CoarseCell& cell = coarse_mesh.cells[from.cell.coarse_cell];
    cell.neighbours[from.face.number] = to.cell.coarse_cell;
    cell.neighbour_faces[from.face.number] = to.face.number;
  };
  link(first, second);
  link(second, first);
}

Subface neighbouring_coarse_face(const CoarseMesh& coarse_mesh, const Subface& subface) {
  assert_face_exists(subface, coarse_mesh.dim());
  const CoarseCell& cell = coarse_mesh.cells[subface.cell.coarse_cell];
  return {{cell.neighbours[subface.face.number]}, {cell.neighbour_faces[subface.face.number]}};
}

Point point_in_neighbour(const CoarseMesh& coarse_mesh, const Subface& subface, const Point& unit_point) {
  assert_face_exists(subface, coarse_mesh.dim());
  if (!is_in_coarse_face(subface))
    return unit_point;
  const CoarseCell& cell = coarse_mesh.cells[subface.cell.coarse_cell];
  PINNCHECK_ASSERT(!cell.at_boundary(subface.face), "a face on the boundary has no neighbour");
  // The change of coordinates is affine, so the images of one vertex and of the edges from it determine it.
  const Subface neighbour = neighbouring_coarse_face(coarse_mesh, subface);
  const auto image_of = [&](int vertex) {
    return find_vertex(coarse_mesh, neighbour, coarse_mesh.periodic_ids[cell.vertices[vertex]]);
  };
  const int origin = subface.face.coordinate() << subface.face.axis();
  Point result = image_of(origin);
  for (int axis = 0; axis < coarse_mesh.dim(); ++axis)
    if (axis != subface.face.axis())
      result = result + unit_point[axis] * (image_of(origin | 1 << axis) - image_of(origin));
  return result;
}

Subface neighbouring_face(const CoarseMesh& coarse_mesh, const Subface& subface) {
  const int dim = coarse_mesh.dim();
  const Point centre = point_in_neighbour(coarse_mesh, subface, grid_point(grid_on(subface, dim, {0.5}), 0));
  Subface neighbour{{subface.cell.coarse_cell}, subface.face.opposite()};
  if (is_in_coarse_face(subface))
    neighbour = neighbouring_coarse_face(coarse_mesh, subface);
  neighbour.cell.size = subface.cell.size;
  for (int axis = 0; axis < dim; ++axis) {
    const double centre_in_subcell = axis == neighbour.face.axis() ? neighbour.face.coordinate() : 0.5;
    neighbour.cell.lower[axis] = centre[axis] - subface.cell.size * centre_in_subcell;
  }
  return neighbour;
}

// A period is at least two coarse cells wide, so no subcell holds two copies of a point.
std::vector<PointInCell> copies_of(const CoarseMesh& coarse_mesh, const PointInCell& start) {
  std::set<Subcell> found{start.cell};
  std::vector<PointInCell> copies{start};
  for (int k = 0; k < count(copies); ++k) {
    const auto [cell, unit] = copies[k];
    for (const LocalFace local : local_faces(coarse_mesh.dim())) {
      const Subface face{cell, local};
      const bool holds_point =
          unit[local.axis()] == cell.lower[local.axis()] + local.coordinate() * cell.size;
      if (!holds_point || (is_in_coarse_face(face) && coarse_mesh.cells[cell.coarse_cell].at_boundary(local)))
        continue;
      const Subcell beyond = neighbouring_face(coarse_mesh, face).cell;
      if (found.insert(beyond).second)
        copies.push_back({beyond, point_in_neighbour(coarse_mesh, face, unit)});
    }
  }
  return copies;
}

Grid grid_on(const CellOrFace& entity, int dim, const std::vector<double>& nodes) {
  assert_face_exists(entity, dim);
  Grid grid = tensor_grid(dim, nodes);
  if (entity.is_face())
    grid[entity.face->axis()] = {static_cast<double>(entity.face->coordinate())};
  for (int axis = 0; axis < dim; ++axis)
    for (double& node : grid[axis])
      node = entity.cell.lower[axis] + entity.cell.size * node;
  return grid;
}

Grid relative_to(const Subcell& cell, int dim, Grid grid) {
  for (int axis = 0; axis < dim; ++axis)
    for (double& node : grid[axis])
      node = (node - cell.lower[axis]) / cell.size;
  return grid;
}

Point grid_point(const Grid& grid, int index) {
  const int row = index / count(grid[0]);
  return {grid[0][index % count(grid[0])], grid[1][row % count(grid[1])], grid[2][row / count(grid[1])]};
}

const SphericalManifold* spherical_manifold_of(const CoarseMesh& coarse_mesh, const Subface& subface) {
  assert_face_exists(subface, coarse_mesh.dim());
  const Mesh& input = coarse_mesh.input;
  const int face = input_face_of(coarse_mesh, subface);
  if (face == no_input_face || !bounds_a_region(input, input.faces[face]))
    return nullptr;
  return find_spherical_manifold(coarse_mesh.input_cell_of(subface.cell.coarse_cell),
                                 input.faces[face].nodes);
}

} // namespace pinncheck::mesh
