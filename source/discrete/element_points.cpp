#include "discrete/element_points.h"

#include "mesh/cell_shape.h"
#include "support/containers.h"

#include <bit>

namespace pinncheck::discrete {
namespace {

/// The normal of a face in the reference cell, of either sign. Its length is the face's area over that of the
/// face's own reference cell.
Point area_vector(const ElementFace& face) {
  const std::vector<Point>& corners = face.corners;
  if (corners.size() == 1)
    return {1, 0, 0};
  return cross(corners[1] - corners[0], corners.size() == 2 ? Point(0, 0, 1) : corners[2] - corners[0]);
}

/// Gives the points exactly those coordinates that are constant on a flat face, as `y == 1` needs.
void snap_to_input_face(const mesh::Mesh& input, int input_face, mesh::MappedPoints& points) {
  // Some thousand roundings. A face that leaves the plane by more is curved.
  constexpr double relative_rounding = 1e-12;
  const std::vector<Point> corners = mesh::positions_of(input, input.faces[input_face].nodes);
  const double tolerance = relative_rounding * (length(corners[0]) + points.longest_edge);
  for (int axis = 0; axis < input.dim; ++axis) {
    const double level = corners[0][axis];
    if (std::ranges::any_of(corners, [&](const Point& corner) { return corner[axis] != level; }))
      continue;
    for (Point& x : points.x)
      if (std::abs(x[axis] - level) <= tolerance)
        x[axis] = level;
  }
}

} // namespace

int geometry_degree(const ElementMesh& mesh, const Element& element) {
  const mesh::Cell& cell = mesh.input.cells[element.input_cell];
  int degree = mesh::mapping_degree(cell);
  // On a simplex, a bubble has one factor for each of its corners.
  if (element.shape.is_simplex)
    for (const mesh::NodeOffset& term : cell.node_offsets)
      degree = std::max(degree, std::popcount(term.corners));
  return degree;
}

mesh::MappedPoints points_in_element(const ElementMesh& mesh, const Element& element,
                                     const WeightedPoints& rule, const Jets& geometry) {
  const int dim = element.shape.dim;
  const int n = count(rule.points);
  mesh::MappedPoints points{.dim = dim,
                            .regions = &mesh.input.cells[element.input_cell].groups,
                            .longest_edge = mesh.longest_edge(element),
                            .mapping = Jets::zero(dim, geometry.order, dim, n),
                            .inverse_jacobian = Table(dim * dim, n)};
  // Offsets from one corner keep the rounding relative to the element's size.
  const Point origin = mesh.position(element, {});
  const std::vector<Point> nodes = node_positions(element.shape, geometry_degree(mesh, element));
  for (int k = 0; k < count(nodes); ++k) {
    const Point offset = mesh.position(element, nodes[k]) - origin;
    for (int i = 0; i < dim; ++i)
      for (int entry = 0; entry < geometry.partials() * n; ++entry)
        points.mapping.row(i)[entry] += offset[i] * geometry.row(k)[entry];
  }
  for (int q = 0; q < n; ++q) {
    // Unit vectors complete the Jacobian to 3 x 3, for Cramer's rule.
    std::array<Point, 3> tangents{Point(1, 0, 0), Point(0, 1, 0), Point(0, 0, 1)};
    Point& x = points.x.emplace_back(origin);
    for (int axis = 0; axis < dim; ++axis) {
      x[axis] += points.mapping.row(axis)[q];
      tangents[axis] = points.tangent(axis, q);
    }
    const double determinant = dot(tangents[0], cross(tangents[1], tangents[2]));
    for (int axis = 0; axis < dim; ++axis)
      for (int i = 0; i < dim; ++i)
        points.inverse_jacobian[axis * dim + i][q] =
            cross(tangents[(axis + 1) % 3], tangents[(axis + 2) % 3])[i] / determinant;
    points.JxW.push_back(std::abs(determinant) * rule.weights[q]);
  }
  points.inside = points.x;
  return points;
}

WeightedPoints quadrature_on_face(const ElementMesh& mesh, const ElementFace& face, int n_points) {
  WeightedPoints rule = quadrature_on({mesh.input.dim - 1, face.corners.size() == 3}, n_points);
  for (int q = 0; q < count(rule.points); ++q) {
    Point local = face.corners[0];
    for (int axis = 0; axis < mesh.input.dim - 1; ++axis)
      local = local + rule.points[q][axis] * (face.corners[axis + 1] - face.corners[0]);
    rule.points[q] = local;
    rule.weights[q] *= length(area_vector(face));
  }
  return rule;
}

Point reference_normal(const Shape& shape, const ElementFace& face) {
  const Point normal = unit(area_vector(face));
  return std::copysign(1.0, dot(normal, face.corners[0] - node_positions(shape, 0)[0])) * normal;
}

// By Nanson's formula, the vector of area is det(J) J^-T times that in the reference cell.
mesh::MappedPoints points_on_face(const ElementMesh& mesh, const ElementFace& face,
                                  const WeightedPoints& rule, std::optional<int> input_face) {
  // Relative to the element, as `mesh::interface_tolerance` is: a test on position is decided this far
  // inside.
  constexpr double inside_margin = 1e-7;
  const Element& element = mesh.elements[face.element];
  mesh::MappedPoints points = points_in_element(
      mesh, element, rule, shape_functions(element.shape, geometry_degree(mesh, element), rule.points, 2));
  const Point in_reference = reference_normal(element.shape, face);
  for (int q = 0; q < points.size(); ++q) {
    Point normal;
    for (int axis = 0; axis < points.dim; ++axis)
      normal = normal + in_reference[axis] * points.coordinate_gradient(axis, q);
    points.JxW[q] *= length(normal);
    points.normal.push_back(unit(normal));
    points.inside[q] = points.x[q] - inside_margin * points.longest_edge * points.normal[q];
  }
  if (input_face) {
    snap_to_input_face(mesh.input, *input_face, points);
    points.inside = points.x;
  }
  return points;
}

} // namespace pinncheck::discrete
