#include "mesh/cell_region.h"

#include "mesh/cell_shape.h"

namespace pinncheck::mesh {
namespace {

using Frame = std::array<Point, 3>;

Point reference_centre(const Cell& cell, int dim) {
  return reference_middle(cell, dim, (1U << cell.nodes.size()) - 1);
}

/// The columns of the map's Jacobian, completed by unit vectors to three. The map of a mesh file's cell is
/// at most quadratic along each axis, so a central difference of any step is exact.
Frame tangents(const Mesh& mesh, int cell, const Point& reference) {
  Frame frame{Point(1, 0, 0), Point(0, 1, 0), Point(0, 0, 1)};
  for (int axis = 0; axis < mesh.dim; ++axis) {
    const Point step = 0.5 * frame[axis];
    frame[axis] = position(mesh, cell, reference + step) - position(mesh, cell, reference - step);
  }
  return frame;
}

/// The rows of the inverse: the gradients of the reference coordinates.
Frame inverse(const Frame& frame) {
  const double scale = 1 / dot(frame[0], cross(frame[1], frame[2]));
  return {scale * cross(frame[1], frame[2]), scale * cross(frame[2], frame[0]),
          scale * cross(frame[0], frame[1])};
}

/// Of the reference cell, of any length.
Point reference_normal(const Cell& cell, int dim, Corners face) {
  const Point middle = reference_middle(cell, dim, face);
  for (int axis = 0; axis < dim; ++axis)
    if (middle[axis] == 0 || middle[axis] == 1) {
      Point normal;
      normal[axis] = 2 * middle[axis] - 1;
      return normal;
    }
  // The slanted face of a simplex.
  return middle;
}

} // namespace

Point outward_normal(const Mesh& mesh, int cell, Corners face, const Point& reference) {
  const Frame gradients = inverse(tangents(mesh, cell, reference));
  const Point n = reference_normal(mesh.cells[cell], mesh.dim, face);
  return unit(n[0] * gradients[0] + n[1] * gradients[1] + n[2] * gradients[2]);
}

std::vector<Plane> face_planes(const Mesh& mesh, int cell) {
  std::vector<Plane> planes;
  for (const Corners face : faces_of(mesh.cells[cell], mesh.dim)) {
    const Point middle = reference_middle(mesh.cells[cell], mesh.dim, face);
    planes.push_back({position(mesh, cell, middle), outward_normal(mesh, cell, face, middle)});
  }
  return planes;
}

double thickness(const Mesh& mesh, int cell) {
  // The reference cell has the height 1 over each face, in the coordinate that is constant on that face.
  const Cell& shape = mesh.cells[cell];
  const Frame gradients = inverse(tangents(mesh, cell, reference_centre(shape, mesh.dim)));
  double steepest = length(gradients[0]);
  Point sum;
  for (int axis = 0; axis < mesh.dim; ++axis) {
    steepest = std::max(steepest, length(gradients[axis]));
    sum = sum + gradients[axis];
  }
  return 1 / (is_simplex(shape, mesh.dim) ? std::max(steepest, length(sum)) : steepest);
}

double node_offset_bound(const Cell& cell) {
  // Each shift is weighted by a function between 0 and 1.
  double sum = 0;
  for (const NodeOffset& bulge : cell.node_offsets)
    sum += length(bulge.offset);
  return sum;
}

bool holds(const Mesh& mesh, int cell, const Point& x) {
  // Newton's method, from the centre. It needs a few steps for a point of the cell, and may fail for others.
  constexpr int most_steps = 20;
  // In the reference cell. The next step would be about its square.
  constexpr double converged = 1e-6;
  const Cell& shape = mesh.cells[cell];
  Point t = reference_centre(shape, mesh.dim);
  for (int step = 0; step < most_steps; ++step) {
    const Frame gradients = inverse(tangents(mesh, cell, t));
    const Point miss = x - position(mesh, cell, t);
    Point change;
    for (int axis = 0; axis < mesh.dim; ++axis)
      change[axis] = dot(gradients[axis], miss);
    t = t + change;
    if (length(change) < converged) {
      const double upper = is_simplex(shape, mesh.dim) ? t[0] + t[1] + t[2] : std::max({t[0], t[1], t[2]});
      return std::min({t[0], t[1], t[2]}) >= -converged && upper <= 1 + converged;
    }
  }
  return false;
}

std::optional<double> crossing(const std::vector<Plane>& planes, const Point& a, const Point& b) {
  double first = 0;
  double last = 1;
  for (const Plane& plane : planes) {
    const double from = dot(plane.normal, a - plane.point);
    const double to = dot(plane.normal, b - plane.point);
    if (from > 0 && to > 0)
      return std::nullopt;
    if (from > 0)
      first = std::max(first, from / (from - to));
    if (to > 0)
      last = std::min(last, from / (from - to));
  }
  if (first > last)
    return std::nullopt;
  return (first + last) / 2;
}

} // namespace pinncheck::mesh
