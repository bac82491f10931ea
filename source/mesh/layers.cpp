// One pass marks the vertices of the faces that are too thick, and cuts each edge that leads from a marked
// vertex to another. A cell then has one of three patterns:
//
//   an edge marked: two strips     two edges: four rectangles     a vertex: a square and two trapezia
//
// In a mesh whose input cells were split, only the vertex 0 of a cell is a node of the input mesh. So if any
// vertex of a cell is marked, that one is, and the opposite one is not. Each pass keeps it so. The new edges
// then all run away from vertex 0, and neighbours agree on their directions.

#include "mesh/layers.h"

#include "mesh/cell_shape.h"
#include "mesh/mapped_points.h"
#include "numerics/polynomial_at_point.h"
#include "support/assertions.h"
#include "support/containers.h"

#include <algorithm>
#include <utility>

namespace pinncheck::mesh {
namespace {

/// The thickness of each layer of cells over that of the next. Between 0.15 and 0.5 it matters little; a
/// smaller one needs fewer cells and a higher degree.
constexpr double layer_ratio = 0.3;
/// That makes cells 1e-7 times as thick as they are long. Rounding leaves nothing of thinner ones' Hessians.
constexpr int max_passes = 13;

/// The vertices of a new cell, in the unit coordinates of the cell that it is cut from.
using Quadrilateral = std::array<Point, 4>;

Quadrilateral rectangle(double left, double right, double bottom, double top) {
  return {Point(left, bottom, 0), Point(right, bottom, 0), Point(left, top, 0), Point(right, top, 0)};
}

std::vector<Quadrilateral> pattern(const std::array<bool, 4>& is_marked) {
  constexpr double t = layer_ratio;
  PINNCHECK_ASSERT(is_marked[0] && !is_marked[3], "a marked vertex is not at the origin of its cell");
  if (is_marked[1] && is_marked[2])
    return {rectangle(0, t, 0, t), rectangle(t, 1, 0, t), rectangle(0, t, t, 1), rectangle(t, 1, t, 1)};
  if (is_marked[1])
    return {rectangle(0, 1, 0, t), rectangle(0, 1, t, 1)};
  if (is_marked[2])
    return {rectangle(0, t, 0, 1), rectangle(t, 1, 0, 1)};
  return {rectangle(0, t, 0, t),
          {Point(t, 0, 0), Point(1, 0, 0), Point(t, t, 0), Point(1, 1, 0)},
          {Point(0, t, 0), Point(t, t, 0), Point(0, 1, 0), Point(1, 1, 0)}};
}

Point image_of(const std::array<Point, 8>& vertices, const Point& unit_point) {
  return multilinear(vertices, 2, {{{unit_point[0]}, {unit_point[1]}, {0}}})[0];
}

Polynomial interpolate_points(int degree, const std::vector<Point>& points) {
  Table values(2, count(points));
  for (int q = 0; q < count(points); ++q)
    for (int axis = 0; axis < 2; ++axis)
      values[axis][q] = points[q][axis];
  return interpolate(2, degree, values);
}

Polynomial straight_mapping(const std::array<Point, 8>& vertices) {
  return interpolate_points(1, multilinear(vertices, 2, tensor_grid(2, gauss(2).nodes)));
}

/// A part of a curved cell. A trapezium doubles the degree. Beyond `curved_degree` the terms are no larger
/// than those that the parent has left out.
Polynomial curved_mapping(const Polynomial& parent, const Quadrilateral& corners) {
  const int degree = std::min(2 * parent.degree, curved_degree);
  std::vector<Point> points = multilinear({corners[0], corners[1], corners[2], corners[3]}, 2,
                                          tensor_grid(2, gauss(degree + 1).nodes));
  for (Point& point : points) {
    const BasisAtPoint basis(2, parent.degree, point);
    point = {basis.value(parent, 0), basis.value(parent, 1), 0};
  }
  return interpolate_points(degree, points);
}

/// One pass.
class LayerCutter {
public:
  LayerCutter(CoarseMesh& coarse_mesh, std::vector<bool> is_marked)
      : mesh_(coarse_mesh), is_marked_(std::move(is_marked)), n_periodic_ids_(count(is_marked_)) {}

  void run() {
    const std::vector<CoarseCell> parents = std::exchange(mesh_.cells, {});
    for (const CoarseCell& parent : parents) {
      std::array<bool, 4> marks{};
      for (int vertex = 0; vertex < 4; ++vertex)
        marks[vertex] = is_marked_[mesh_.periodic_ids[parent.vertices[vertex]]];
      if (marks == std::array<bool, 4>{}) {
        mesh_.cells.push_back(parent);
        continue;
      }
      for (const Quadrilateral& corners : pattern(marks))
        add_cell(parent, corners);
    }
    connect_cells();
  }

private:
  [[nodiscard]] std::array<Point, 8> positions_of(const CoarseCell& cell) const {
    std::array<Point, 8> positions;
    for (int vertex = 0; vertex < 4; ++vertex)
      positions[vertex] = mesh_.vertices[cell.vertices[vertex]];
    return positions;
  }

  /// The vertex at a point of a pattern. A new one is named by the ends of the edge that it cuts, or of the
  /// diagonal.
  int vertex_at(const CoarseCell& parent, const Point& unit_point) {
    const int from = parent.vertices[(unit_point[0] == 1 ? 1 : 0) + (unit_point[1] == 1 ? 2 : 0)];
    const int to = parent.vertices[(unit_point[0] > 0 ? 1 : 0) + (unit_point[1] > 0 ? 2 : 0)];
    if (from == to)
      return from;
    const auto [vertex, is_new] = vertex_by_ends_.try_emplace({from, to}, count(mesh_.vertices));
    if (is_new) {
      mesh_.vertices.push_back(image_of(positions_of(parent), unit_point));
      const std::pair periodic_ends(mesh_.periodic_ids[from], mesh_.periodic_ids[to]);
      const int next_id = n_periodic_ids_ + count(periodic_id_by_ends_);
      mesh_.periodic_ids.push_back(periodic_id_by_ends_.try_emplace(periodic_ends, next_id).first->second);
    }
    return vertex->second;
  }

  void add_cell(const CoarseCell& parent, const Quadrilateral& corners) {
    CoarseCell cell{.input_cell = parent.input_cell};
    for (int vertex = 0; vertex < 4; ++vertex)
      cell.vertices[vertex] = vertex_at(parent, corners[vertex]);
    for (const LocalFace face : local_faces(2)) {
      bool is_in_parent_face = true;
      for (int vertex = 0; vertex < 4; ++vertex)
        if (face.has_vertex(vertex) && corners[vertex][face.axis()] != face.coordinate())
          is_in_parent_face = false;
      cell.input_faces[face.number] = is_in_parent_face ? parent.input_faces[face.number] : no_input_face;
    }
    cell.mapping =
        parent.is_curved() ? curved_mapping(parent.mapping, corners) : straight_mapping(positions_of(cell));
    mesh_.cells.push_back(std::move(cell));
  }

  void connect_cells() {
    std::map<std::vector<int>, Subface> face_by_ends;
    for (CoarseCell& cell : mesh_.cells)
      cell.neighbours.fill(no_neighbour);
    for (const Subface& subface : all_coarse_faces(mesh_)) {
      CoarseCell& cell = mesh_.cells[subface.cell.coarse_cell];
      std::vector<int> ends;
      for (int vertex = 0; vertex < 4; ++vertex)
        if (subface.face.has_vertex(vertex))
          ends.push_back(mesh_.periodic_ids[cell.vertices[vertex]]);
      const auto [entry, is_new] = face_by_ends.try_emplace(ends, subface);
      if (!is_new)
        make_neighbours(mesh_, subface, entry->second);
    }
  }

  CoarseMesh& mesh_;
  /// By periodic id.
  std::vector<bool> is_marked_;
  int n_periodic_ids_;
  std::map<std::pair<int, int>, int> vertex_by_ends_;
  std::map<std::pair<int, int>, int> periodic_id_by_ends_;
};

/// By periodic id: the vertices of the faces that are too thick, and vertex 0 of each cell that has one.
std::vector<bool> marked_vertices(const CoarseMesh& coarse_mesh, const FaceTest& is_too_thick) {
  std::vector<bool> is_marked(1 + std::ranges::max(coarse_mesh.periodic_ids));
  const auto mark_of = [&](const CoarseCell& cell, int vertex) {
    return is_marked[coarse_mesh.periodic_ids[cell.vertices[vertex]]];
  };
  for (const Subface& subface : boundary_faces(coarse_mesh))
    if (is_too_thick(coarse_mesh, subface))
      for (int vertex = 0; vertex < 4; ++vertex)
        if (subface.face.has_vertex(vertex))
          mark_of(coarse_mesh.cells[subface.cell.coarse_cell], vertex) = true;
  bool has_grown = true;
  while (has_grown) {
    has_grown = false;
    for (const CoarseCell& cell : coarse_mesh.cells)
      if (!mark_of(cell, 0) && (mark_of(cell, 1) || mark_of(cell, 2))) {
        mark_of(cell, 0) = true;
        has_grown = true;
      }
  }
  return is_marked;
}

} // namespace

CoarseMesh with_boundary_layers(const Mesh& mesh, const FaceTest& is_too_thick) {
  PINNCHECK_ASSERT(mesh.dim == 2, "there are no layers in {}D", mesh.dim);
  CoarseMesh coarse_mesh = make_coarse_mesh(mesh, Splitting::always);
  for (int pass = 0; pass < max_passes; ++pass) {
    const std::vector<bool> is_marked = marked_vertices(coarse_mesh, is_too_thick);
    if (!contains(is_marked, true))
      break;
    LayerCutter(coarse_mesh, is_marked).run();
  }
  return coarse_mesh;
}

} // namespace pinncheck::mesh
