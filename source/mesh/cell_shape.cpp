#include "mesh/cell_shape.h"

#include "mesh/local_face.h"
#include "support/containers.h"

#include <bit>
#include <limits>
#include <optional>

namespace pinncheck::mesh {
namespace {

/// One coordinate for each corner of a simplex.
using Barycentric = std::array<double, 4>;

Barycentric barycentric(const Point& reference) {
  return {1 - reference[0] - reference[1] - reference[2], reference[0], reference[1], reference[2]};
}

/// The hierarchical shape function of a vertex, an edge, a face or the cell: the polynomial of lowest degree
/// that is 1 at the centroid of `corners`, and 0 on each face that lacks one of them.
double shape_function(const Cell& cell, int dim, Corners corners, const Point& reference) {
  double result = 1;
  if (is_simplex(cell, dim)) {
    const Barycentric lambda = barycentric(reference);
    for (int corner = 0; corner <= dim; ++corner)
      if (has_corner(corners, corner))
        result *= std::popcount(corners) * lambda[corner];
    return result;
  }
  const Point centre = reference_centroid(cell, dim, corners);
  for (int axis = 0; axis < dim; ++axis) {
    const double t = reference[axis];
    if (centre[axis] == 0)
      result *= 1 - t;
    else if (centre[axis] == 1)
      result *= t;
    else
      result *= 4 * t * (1 - t);
  }
  return result;
}

/// All the shape functions of one edge, face or cell at one point; NodeOffset has their formula. A fitted
/// face has dozens, so their common factors are tabulated.
class Bubbles {
public:
  Bubbles(const Cell& cell, int dim, Corners corners, const Point& reference) : corners_(corners) {
    factors_[0][0] = shape_function(cell, dim, corners, reference);
    factors_[1][0] = 1;
    if (!is_simplex(cell, dim))
      return;
    // Cells that share the edge or the face agree on the order of its nodes, but not on that of their
    // corners.
    struct Vertex {
      int node = std::numeric_limits<int>::max();
      double lambda = 0;
    };
    const Barycentric lambda = barycentric(reference);
    std::array<Vertex, 4> vertices;
    for (int corner = 0; corner <= dim; ++corner)
      if (has_corner(corners, corner))
        vertices[corner] = {cell.nodes[corner], lambda[corner]};
    std::ranges::sort(vertices, {}, &Vertex::node);
    for (int k = 0; k < 2; ++k)
      for (int power = 1; power < curved_degree; ++power)
        factors_[k][power] = factors_[k][power - 1] * (vertices[k + 1].lambda - vertices[0].lambda);
  }

  [[nodiscard]] Corners corners() const { return corners_; }
  [[nodiscard]] double weight_of(const NodeOffset& term) const {
    return factors_[0][term.powers[0]] * factors_[1][term.powers[1]];
  }

private:
  Corners corners_;
  /// Entry [0][p] is the bubble times (l1 - l0)^p, and entry [1][p] is (l2 - l0)^p.
  std::array<std::array<double, curved_degree>, 2> factors_ = {};
};

/// The term that a spherical manifold adds to the mapping of a simplex, at the point `lambda`.
///
/// The point is projected onto the manifold's edge or face, by dividing its other barycentric coordinates
/// evenly among the corners of that. There the gap to the circle or sphere is known. It is blended into the
/// cell with the factor bubble(point) / bubble(projection), which is 1 on the edge or face, and 0 on each
/// face that does not contain it. The gap vanishes wherever bubble(projection) does, so the term is smooth.
Point spherical_term(const Mesh& mesh, const Cell& cell, const SphericalManifold& manifold,
                     const Barycentric& lambda) {
  std::vector<int> corners;
  double remainder = 1;
  for (int corner = 0; corner <= mesh.dim; ++corner)
    if (has_corner(manifold.corners, corner)) {
      corners.push_back(corner);
      remainder -= lambda[corner];
    }
  const auto radius_to = [&](int corner) { return mesh.nodes[cell.nodes[corner]] - manifold.centre; };
  Barycentric projection{};
  Point from_centre;
  double blend = 1;
  for (const int corner : corners) {
    projection[corner] = lambda[corner] + remainder / count(corners);
    blend *= lambda[corner] / projection[corner];
    from_centre = from_centre + projection[corner] * radius_to(corner);
  }
  if (!(blend > 0))
    return {};
  const Point a = radius_to(corners[0]);
  const Point b = radius_to(corners[1]);
  if (corners.size() == 2) {
    // Spherical linear interpolation, which runs along the arc at a constant speed.
    const double angle = std::atan2(length(cross(a, b)), dot(a, b));
    const Point on_arc = (1 / std::sin(angle)) * (std::sin(projection[corners[0]] * angle) * a +
                                                  std::sin(projection[corners[1]] * angle) * b);
    return blend * (on_arc - from_centre);
  }
  // A face starts from the shape that its arcs give it, and moves along the radius onto the sphere.
  for (const SphericalManifold& edge : cell.spherical_manifolds)
    if (edge.corners != manifold.corners && (edge.corners & ~manifold.corners) == 0)
      from_centre = from_centre + spherical_term(mesh, cell, edge, projection);
  return blend * (length(a) / length(from_centre) - 1) * from_centre;
}

Point reference_corner(const Cell& cell, int dim, int corner) {
  Point result;
  for (int axis = 0; axis < dim; ++axis)
    result[axis] = is_simplex(cell, dim) ? corner == axis + 1 : vertex_coordinate(corner, axis);
  return result;
}

} // namespace

bool is_simplex(const Cell& cell, int dim) {
  return dim > 1 && count(cell.nodes) == dim + 1;
}

std::vector<int> nodes_at(const Cell& cell, Corners corners) {
  std::vector<int> nodes;
  for (int corner = 0; corner < count(cell.nodes); ++corner)
    if (has_corner(corners, corner))
      nodes.push_back(cell.nodes[corner]);
  std::ranges::sort(nodes);
  return nodes;
}

Corners corners_at(const Cell& cell, const std::vector<int>& nodes) {
  Corners corners = 0;
  for (int corner = 0; corner < count(cell.nodes); ++corner)
    if (contains(nodes, cell.nodes[corner]))
      corners |= 1U << corner;
  return corners;
}

std::vector<Corners> faces_of(const Cell& cell, int dim) {
  const Corners all = all_corners(cell);
  std::vector<Corners> faces;
  if (is_simplex(cell, dim)) {
    for (int corner = 0; corner <= dim; ++corner)
      faces.push_back(all ^ (1U << corner));
    return faces;
  }
  // For each axis, the corners of a hexahedron at which that coordinate is 0.
  constexpr std::array<Corners, 3> lower_faces{0b01010101, 0b00110011, 0b00001111};
  for (int axis = 0; axis < dim; ++axis)
    faces.insert(faces.end(), {all & lower_faces[axis], all & ~lower_faces[axis]});
  return faces;
}

Point reference_centroid(const Cell& cell, int dim, Corners corners) {
  Point sum;
  for (int corner = 0; corner < count(cell.nodes); ++corner)
    if (has_corner(corners, corner))
      sum = sum + reference_corner(cell, dim, corner);
  return (1.0 / std::popcount(corners)) * sum;
}

std::vector<Point> reference_corners(const Cell& cell, int dim, Corners corners) {
  std::vector<Point> points;
  for (int corner = 0; corner < count(cell.nodes); ++corner)
    if (has_corner(corners, corner))
      points.push_back(reference_corner(cell, dim, corner));
  return points;
}

const SphericalManifold* find_spherical_manifold(const Cell& cell, const std::vector<int>& nodes) {
  for (const SphericalManifold& manifold : cell.spherical_manifolds)
    if (nodes_at(cell, manifold.corners) == nodes)
      return &manifold;
  return nullptr;
}

double node_offset_weight(const Cell& cell, int dim, const NodeOffset& term, const Point& reference) {
  return Bubbles(cell, dim, term.corners, reference).weight_of(term);
}

int mapping_degree(const Cell& cell) {
  const auto is_fitted = [](const NodeOffset& term) { return term.powers != std::array{0, 0}; };
  if (!cell.spherical_manifolds.empty() || std::ranges::any_of(cell.node_offsets, is_fitted))
    return curved_degree;
  return cell.node_offsets.empty() ? 1 : 2;
}

bool has_curved_cells(const Mesh& mesh) {
  return std::ranges::any_of(mesh.cells, [](const Cell& cell) { return mapping_degree(cell) > 1; });
}

Point position(const Mesh& mesh, int cell, const Point& reference) {
  const Cell& shape = mesh.cells[cell];
  // Summing offsets from one corner keeps the rounding relative to the cell's size, not to its position.
  const Point& origin = mesh.nodes[shape.nodes[0]];
  Point offset;
  for (int corner = 1; corner < count(shape.nodes); ++corner)
    offset = offset + shape_function(shape, mesh.dim, 1U << corner, reference) *
                          (mesh.nodes[shape.nodes[corner]] - origin);
  // The terms of one edge or face stand together.
  std::optional<Bubbles> bubbles;
  for (const NodeOffset& term : shape.node_offsets) {
    if (!bubbles || bubbles->corners() != term.corners)
      bubbles.emplace(shape, mesh.dim, term.corners, reference);
    offset = offset + bubbles->weight_of(term) * term.offset;
  }
  for (const SphericalManifold& manifold : shape.spherical_manifolds)
    offset = offset + spherical_term(mesh, shape, manifold, barycentric(reference));
  return origin + offset;
}

} // namespace pinncheck::mesh
