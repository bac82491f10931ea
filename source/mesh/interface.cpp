#include "mesh/interface.h"

#include <algorithm>

namespace pinncheck::mesh {
namespace {

/// The shortest step that reaches the surfaces' tangent planes, by Gram-Schmidt on their normals.
Point newton_step(const std::vector<LevelSet>& surfaces, const Point& x) {
  // Surfaces that meet at a smaller angle count as tangent.
  constexpr double least_angle = 1e-3;
  std::vector<Point> directions;
  Point step;
  for (const LevelSet& surface : surfaces) {
    const LevelSetValue level = surface(x);
    const Point normal = unit(level.gradient);
    Point free = normal;
    for (const Point& direction : directions)
      free = free - dot(free, direction) * direction;
    if (!(length(free) > least_angle))
      continue;
    step = step - ((level.distance() + dot(normal, step)) / dot(free, free)) * free;
    directions.push_back(unit(free));
  }
  return step;
}

} // namespace

LevelSet plane_through(const Point& point, const Point& normal) {
  return [=](const Point& x) { return LevelSetValue{dot(x - point, normal), normal}; };
}

LevelSet ellipsoid_about(const Point& centre, const Point& radii) {
  return [=](const Point& x) {
    Point scaled;
    for (int axis = 0; axis < 3; ++axis)
      scaled[axis] = radii[axis] > 0 ? (x[axis] - centre[axis]) / radii[axis] : 0;
    LevelSetValue level{length(scaled) - 1};
    for (int axis = 0; axis < 3; ++axis)
      level.gradient[axis] = radii[axis] > 0 ? scaled[axis] / (radii[axis] * length(scaled)) : 0;
    return level;
  };
}

Point project(const std::vector<LevelSet>& surfaces, Point x) {
  constexpr int most_steps = 30;
  // Convergence is quadratic, so after a step this much shorter than the first, only rounding is left.
  constexpr double reduction = 1e-10;
  double first = 0;
  for (int k = 0; k < most_steps; ++k) {
    const Point step = newton_step(surfaces, x);
    const Point next = x + step;
    first = std::max(first, length(step));
    if (next == x || !(length(step) > reduction * first))
      return next;
    x = next;
  }
  return x;
}

bool BoundingBox::holds(const Point& x, double margin) const {
  for (int axis = 0; axis < 3; ++axis)
    if (!(x[axis] >= lower[axis] - margin && x[axis] <= upper[axis] + margin))
      return false;
  return true;
}

BoundingBox BoundingBox::padded(double fraction) const {
  const Point margin = fraction * (upper - lower);
  return {lower - margin, upper + margin};
}

BoundingBox bounding_box_of(const std::vector<Point>& points) {
  BoundingBox extent{points.at(0), points.at(0)};
  for (const Point& x : points)
    for (int axis = 0; axis < 3; ++axis) {
      extent.lower[axis] = std::min(extent.lower[axis], x[axis]);
      extent.upper[axis] = std::max(extent.upper[axis], x[axis]);
    }
  return extent;
}

} // namespace pinncheck::mesh
