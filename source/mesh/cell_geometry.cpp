#include "mesh/cell_geometry.h"

#include "mesh/cell_shape.h"

#include <algorithm>

namespace pinncheck::mesh {
namespace {

/// The gradients in space of the reference coordinates: the rows of the inverse Jacobian, completed by unit
/// vectors to three.
std::array<Point, 3> coordinate_gradients(const Mesh& mesh, int cell, const Point& reference) {
  std::array<Point, 3> tangents{Point(1, 0, 0), Point(0, 1, 0), Point(0, 0, 1)};
  for (int axis = 0; axis < mesh.dim; ++axis) {
    // The mapping is at most quadratic along each axis, so a central difference is exact even over a length
    // of 1.
    const Point half_step = 0.5 * tangents[axis];
    tangents[axis] =
        position(mesh, cell, reference + half_step) - position(mesh, cell, reference - half_step);
  }
  const double scale = 1 / dot(tangents[0], cross(tangents[1], tangents[2]));
  return {scale * cross(tangents[1], tangents[2]), scale * cross(tangents[2], tangents[0]),
          scale * cross(tangents[0], tangents[1])};
}

/// An outward normal of the reference cell, of any length.
Point reference_normal(const Cell& cell, int dim, Corners face) {
  const Point centre = reference_centroid(cell, dim, face);
  for (int axis = 0; axis < dim; ++axis)
    if (centre[axis] == 0 || centre[axis] == 1) {
      Point normal;
      normal[axis] = 2 * centre[axis] - 1;
      return normal;
    }
  // The slanted face of a simplex has its centroid on the diagonal, which is normal to it.
  return centre;
}

} // namespace

Point outward_normal(const Mesh& mesh, int cell, Corners face, const Point& reference) {
  const std::array<Point, 3> gradients = coordinate_gradients(mesh, cell, reference);
  const Point normal = reference_normal(mesh.cells[cell], mesh.dim, face);
  return unit(normal[0] * gradients[0] + normal[1] * gradients[1] + normal[2] * gradients[2]);
}

std::vector<Plane> face_planes(const Mesh& mesh, int cell) {
  std::vector<Plane> planes;
  for (const Corners face : faces_of(mesh.cells[cell], mesh.dim)) {
    const Point centre = reference_centroid(mesh.cells[cell], mesh.dim, face);
    planes.push_back({position(mesh, cell, centre), outward_normal(mesh, cell, face, centre)});
  }
  return planes;
}

double thickness(const Mesh& mesh, int cell) {
  // Each face has a coordinate that is constant on it and changes by 1 across the cell, so the height is 1
  // over the length of its gradient. For the slanted face of a simplex that coordinate is the sum of all.
  const Cell& shape = mesh.cells[cell];
  const std::array<Point, 3> gradients =
      coordinate_gradients(mesh, cell, reference_centroid(shape, mesh.dim, all_corners(shape)));
  double steepest = length(gradients[0]);
  Point sum;
  for (int axis = 0; axis < mesh.dim; ++axis) {
    steepest = std::max(steepest, length(gradients[axis]));
    sum = sum + gradients[axis];
  }
  if (is_simplex(shape, mesh.dim))
    steepest = std::max(steepest, length(sum));
  return 1 / steepest;
}

double node_offset_bound(const Cell& cell) {
  // Each offset is multiplied by a shape function between 0 and 1.
  double sum = 0;
  for (const NodeOffset& term : cell.node_offsets)
    sum += length(term.offset);
  return sum;
}

bool cell_contains(const Mesh& mesh, int cell, const Point& x) {
  // Newton's method, from the centroid. It needs a few steps for a point of the cell, and may fail for
  // others.
  constexpr int max_steps = 20;
  // In reference coordinates. After a step this short, the error is about its square.
  constexpr double tolerance = 1e-6;
  const Cell& shape = mesh.cells[cell];
  Point t = reference_centroid(shape, mesh.dim, all_corners(shape));
  for (int step = 0; step < max_steps; ++step) {
    const std::array<Point, 3> gradients = coordinate_gradients(mesh, cell, t);
    const Point residual = x - position(mesh, cell, t);
    Point update;
    for (int axis = 0; axis < mesh.dim; ++axis)
      update[axis] = dot(gradients[axis], residual);
    t = t + update;
    if (length(update) < tolerance) {
      const double upper = is_simplex(shape, mesh.dim) ? t[0] + t[1] + t[2] : std::ranges::max(t);
      return std::ranges::min(t) >= -tolerance && upper <= 1 + tolerance;
    }
  }
  return false;
}

std::optional<double> clipped_midpoint(const std::vector<Plane>& planes, const Point& a, const Point& b) {
  double t_enter = 0;
  double t_leave = 1;
  for (const Plane& plane : planes) {
    const double height_a = dot(plane.normal, a - plane.point);
    const double height_b = dot(plane.normal, b - plane.point);
    if (height_a > 0 && height_b > 0)
      return std::nullopt;
    if (height_a > 0)
      t_enter = std::max(t_enter, height_a / (height_a - height_b));
    if (height_b > 0)
      t_leave = std::min(t_leave, height_a / (height_a - height_b));
  }
  if (t_enter > t_leave)
    return std::nullopt;
  return (t_enter + t_leave) / 2;
}

} // namespace pinncheck::mesh
