#include "mesh/mapped_points.h"

#include "numerics/polynomial_at_point.h"
#include "support/assertions.h"

#include <algorithm>

namespace pinncheck::mesh {
namespace {

/// Exact at both ends, and in each coordinate that `a` and `b` have in common.
Point interpolate_linearly(const Point& a, const Point& b, double t) {
  return t == 1 ? b : a + t * (b - a);
}

bool is_boundary_face(const CoarseMesh& coarse_mesh, const CellOrFace& entity) {
  return entity.is_face() && coarse_mesh.cells[entity.cell.coarse_cell].at_boundary(*entity.face);
}

/// A curved cell's mapping leaves rounding errors in a coordinate that is constant on a flat face. This
/// removes them, since a comparison such as `z == 1` needs that coordinate exactly.
void snap_to_flat_face(const CoarseMesh& coarse_mesh, MappedPoints& points) {
  // Some hundred roundings, as the polynomial is a long sum. A face that leaves the plane by more is curved.
  constexpr double relative_rounding = 1e-13;
  const Mesh& input = coarse_mesh.input;
  const std::vector<int>& nodes = input.faces[input_face_of(coarse_mesh, points.on.as_face())].nodes;
  const Point& first = input.nodes[nodes[0]];
  const double tolerance = relative_rounding * (length(first) + points.longest_edge / points.on.cell.size);
  for (int i = 0; i < points.dim; ++i) {
    if (std::ranges::any_of(nodes, [&](int node) { return input.nodes[node][i] != first[i]; }))
      continue;
    for (Point& x : points.x)
      if (std::abs(x[i] - first[i]) <= tolerance)
        x[i] = first[i];
  }
}

/// Sets `x`.
void add_positions(const CoarseMesh& coarse_mesh, MappedPoints& points) {
  const CoarseCell& cell = coarse_mesh.cells[points.on.cell.coarse_cell];
  if (!cell.is_curved()) {
    // Unlike the polynomial, the vertices give flat faces exactly.
    std::array<Point, 8> vertices;
    for (int vertex = 0; vertex < 1 << points.dim; ++vertex)
      vertices[vertex] = coarse_mesh.vertices[cell.vertices[vertex]];
    points.x = multilinear(vertices, points.dim, points.grid);
    return;
  }
  points.x.resize(points.mapping.points());
  for (int q = 0; q < points.size(); ++q)
    for (int i = 0; i < points.dim; ++i)
      points.x[q][i] = points.mapping.row(i)[q];
  if (is_boundary_face(coarse_mesh, points.on))
    snap_to_flat_face(coarse_mesh, points);
}

/// Sets the inverse Jacobian by Cramer's rule, the normals, and JxW to the element of volume or area.
void add_jacobians(MappedPoints& points) {
  const int dim = points.dim;
  const std::optional<LocalFace> face = points.on.face;
  points.inverse_jacobian = Table(dim * dim, points.size());
  points.JxW.reserve(points.size());
  for (int q = 0; q < points.size(); ++q) {
    // Unit vectors complete the Jacobian to 3 x 3, so that one formula serves all dimensions.
    std::array<Point, 3> tangents{Point(1, 0, 0), Point(0, 1, 0), Point(0, 0, 1)};
    for (int axis = 0; axis < dim; ++axis)
      for (int i = 0; i < dim; ++i)
        tangents[axis][i] = points.mapping.row(i, 1 + axis)[q];
    const std::array<Point, 3> cofactors{cross(tangents[1], tangents[2]), cross(tangents[2], tangents[0]),
                                         cross(tangents[0], tangents[1])};
    const double determinant = dot(tangents[0], cofactors[0]);
    for (int axis = 0; axis < dim; ++axis)
      for (int i = 0; i < dim; ++i)
        points.inverse_jacobian[axis * dim + i][q] = cofactors[axis][i] / determinant;
    points.JxW.push_back(face ? length(cofactors[face->axis()]) : determinant);
    if (face)
      points.normal.push_back(face->outward_sign() * unit(cofactors[face->axis()]));
  }
}

/// In unit coordinates: how far `MappedPoints::inside` keeps from the faces. Even a tiny subcell keeps its
/// middle half.
double inside_margin(const CoarseMesh& coarse_mesh, const Subcell& cell) {
  return std::min(interface_tolerance(coarse_mesh, cell.coarse_cell), cell.size / 4);
}

/// Sets `inside`: clamps the unit coordinates to a slightly smaller subcell, and moves `x` along the
/// tangents.
void add_inside_points(const CoarseMesh& coarse_mesh, MappedPoints& points) {
  const CellOrFace& entity = points.on;
  const Subcell& cell = entity.cell;
  const auto given = coarse_mesh.deciding_points.find({cell.coarse_cell, cell.size, cell.lower, entity.face});
  if (given != coarse_mesh.deciding_points.end()) {
    points.inside.assign(points.size(), given->second);
    return;
  }
  // A tangent along a flat face has a normal component that is only rounding, and following it would take the
  // point off that face. So a move is skipped if it is below a few roundings of the coordinate itself or, for
  // a coordinate near zero, far below one rounding of the coarse cell's size.
  constexpr double min_move_by_coordinate = 1e-15;
  constexpr double min_move_by_cell_size = 1e-17;
  const double min_move = min_move_by_cell_size * points.longest_edge / cell.size;
  const double margin = inside_margin(coarse_mesh, cell);
  const bool stays_on_face = is_boundary_face(coarse_mesh, entity);
  points.inside = points.x;
  for (int q = 0; q < points.size(); ++q) {
    const Point t = grid_point(points.grid, q);
    for (int axis = 0; axis < points.dim; ++axis) {
      const double step =
          std::clamp(t[axis], cell.lower[axis] + margin, cell.lower[axis] + cell.size - margin) - t[axis];
      if (step == 0 || (stays_on_face && entity.is_normal_to(axis)))
        continue;
      const Point move = step * points.tangent(axis, q);
      for (int i = 0; i < points.dim; ++i)
        if (std::abs(move[i]) > std::max(min_move, min_move_by_coordinate * std::abs(points.inside[q][i])))
          points.inside[q][i] += move[i];
    }
  }
}

/// Everything but the quadrature weights.
MappedPoints map_grid(const CoarseMesh& coarse_mesh, const CellOrFace& entity, Grid grid, int mapping_order) {
  const CoarseCell& cell = coarse_mesh.cells[entity.cell.coarse_cell];
  MappedPoints points{.dim = coarse_mesh.dim(),
                      .on = entity,
                      .grid = std::move(grid),
                      .regions = &coarse_mesh.input.cells[cell.input_cell].groups,
                      .longest_edge = longest_edge(coarse_mesh, entity)};
  points.mapping = evaluate(cell.mapping, points.grid, std::max(mapping_order, min_mapping_order));
  add_positions(coarse_mesh, points);
  add_jacobians(points);
  add_inside_points(coarse_mesh, points);
  for (int face = 0; face < 2 * points.dim; ++face)
    if (cell.neighbours[face] != no_neighbour && cell.input_faces[face] != no_input_face)
      points.is_interface[face] = coarse_mesh.input_cell_of(cell.neighbours[face]).groups != *points.regions;
  return points;
}

} // namespace

MappedPoints mapped_quadrature(const CoarseMesh& coarse_mesh, const CellOrFace& entity,
                               const Quadrature& quadrature, int mapping_order) {
  const int dim = coarse_mesh.dim();
  MappedPoints points = map_grid(coarse_mesh, entity, grid_on(entity, dim, quadrature.nodes), mapping_order);
  Grid weights{{{1.0}, {1.0}, {1.0}}};
  double unit_measure = 1;
  for (int axis = 0; axis < dim; ++axis)
    if (!entity.is_normal_to(axis)) {
      weights[axis] = quadrature.weights;
      unit_measure *= entity.cell.size;
    }
  int q = 0;
  for (const double weight2 : weights[2])
    for (const double weight1 : weights[1])
      for (const double weight0 : weights[0])
        points.JxW[q++] *= unit_measure * weight0 * weight1 * weight2;
  return points;
}

MappedPoints mapped_point(const CoarseMesh& coarse_mesh, const CellOrFace& entity, const Point& unit_point,
                          int mapping_order) {
  assert_face_exists(entity, coarse_mesh.dim());
  return map_grid(coarse_mesh, entity, {{{unit_point[0]}, {unit_point[1]}, {unit_point[2]}}}, mapping_order);
}

MappedPoints scattered_points(const CoarseMesh& coarse_mesh, const Subcell& cell,
                              std::vector<Point> unit_points) {
  const int dim = coarse_mesh.dim();
  const CoarseCell& coarse_cell = coarse_mesh.cells[cell.coarse_cell];
  MappedPoints points{.dim = dim,
                      .on = cell,
                      .unit_points = std::move(unit_points),
                      .regions = &coarse_mesh.input_cell_of(cell.coarse_cell).groups,
                      .longest_edge = longest_edge(coarse_mesh, cell)};
  const double margin = inside_margin(coarse_mesh, cell);
  for (const Point& t : points.unit_points) {
    bool is_near_a_face = false;
    for (int axis = 0; axis < dim; ++axis)
      if (t[axis] < cell.lower[axis] + margin || t[axis] > cell.lower[axis] + cell.size - margin)
        is_near_a_face = true;
    if (is_near_a_face) {
      // Few are, and only for those do the last digits matter.
      const MappedPoints single = mapped_point(coarse_mesh, cell, t);
      points.x.push_back(single.x[0]);
      points.inside.push_back(single.inside[0]);
      continue;
    }
    const BasisAtPoint basis(dim, coarse_cell.mapping.degree, t);
    Point x;
    for (int axis = 0; axis < dim; ++axis)
      x[axis] = basis.value(coarse_cell.mapping, axis);
    points.x.push_back(x);
    points.inside.push_back(x);
  }
  return points;
}

double interface_tolerance(const CoarseMesh& coarse_mesh, int coarse_cell) {
  // Well above the rounding in a mesh file's nodes, and below any feature that is resolved.
  constexpr double usual_tolerance = 1e-8;
  // Where a polynomial stands in for a curved interface. `bend_to_interfaces` refuses a mesh that misses it.
  constexpr double fitted_tolerance = 1e-5;
  const bool is_fitted = coarse_mesh.cells[coarse_cell].mapping.degree > 2 &&
                         !coarse_mesh.input_cell_of(coarse_cell).node_offsets.empty();
  return is_fitted ? fitted_tolerance : usual_tolerance;
}

std::vector<int> matching_points(const MappedPoints& first, const MappedPoints& second) {
  PINNCHECK_ASSERT(first.size() == second.size(), "{} points cannot match {}", first.size(), second.size());
  // Across a periodic face the two sets lie a period apart, and so do their means.
  Point shift;
  for (int q = 0; q < first.size(); ++q)
    shift = shift + (1.0 / first.size()) * (second.x[q] - first.x[q]);
  std::vector<int> matches;
  for (const Point& x : first.x) {
    const Point target = x + shift;
    const auto squared_distance = [&](const Point& y) { return dot(y - target, y - target); };
    matches.push_back(
        static_cast<int>(std::ranges::min_element(second.x, {}, squared_distance) - second.x.begin()));
  }
  return matches;
}

double longest_edge(const CoarseMesh& coarse_mesh, const CellOrFace& entity) {
  const CoarseCell& cell = coarse_mesh.cells[entity.cell.coarse_cell];
  const auto vertex_at = [&](int vertex) { return coarse_mesh.vertices[cell.vertices[vertex]]; };
  double longest = 0;
  for (int vertex = 0; vertex < 1 << coarse_mesh.dim(); ++vertex)
    for (int axis = 0; axis < coarse_mesh.dim(); ++axis)
      longest = std::max(longest, length(vertex_at(vertex) - vertex_at(vertex | 1 << axis)));
  return longest * entity.cell.size;
}

std::vector<Point> multilinear(const std::array<Point, 8>& vertices, int dim, const Grid& grid) {
  std::vector<Point> points;
  points.reserve(grid[0].size() * grid[1].size() * grid[2].size());
  for (const double t2 : grid[2]) {
    std::array<Point, 4> slice;
    for (int k = 0; k < 4; ++k)
      slice[k] = dim > 2 ? interpolate_linearly(vertices[k], vertices[k + 4], t2) : vertices[k];
    for (const double t1 : grid[1]) {
      const Point from = interpolate_linearly(slice[0], slice[2], t1);
      const Point to = interpolate_linearly(slice[1], slice[3], t1);
      for (const double t0 : grid[0])
        points.push_back(interpolate_linearly(from, to, t0));
    }
  }
  return points;
}

} // namespace pinncheck::mesh
