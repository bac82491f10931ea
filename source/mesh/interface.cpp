#include "mesh/interface.h"

#include <algorithm>

namespace pinncheck::mesh {
namespace {

/// The shortest step from `x` onto the linearisations of all the surfaces. Each surface corrects the step
/// along the part of its normal that is orthogonal to the earlier normals, and so leaves their conditions as
/// they are.
Point newton_step(const std::vector<LevelSet>& surfaces, const Point& x) {
  // In radians: surfaces that meet at a smaller angle count as tangent. The correction grows as 1 / angle.
  constexpr double min_angle = 1e-3;
  std::vector<Point> earlier_normals;
  Point step;
  for (const LevelSet& surface : surfaces) {
    const LevelSetValue level = surface(x);
    const Point normal = unit(level.gradient);
    Point orthogonal = normal;
    for (const Point& earlier : earlier_normals)
      orthogonal = orthogonal - dot(orthogonal, earlier) * earlier;
    if (!(length(orthogonal) > min_angle))
      continue;
    step = step - ((level.distance() + dot(normal, step)) / dot(orthogonal, orthogonal)) * orthogonal;
    earlier_normals.push_back(unit(orthogonal));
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
      if (radii[axis] > 0)
        scaled[axis] = (x[axis] - centre[axis]) / radii[axis];
    LevelSetValue level{.value = length(scaled) - 1};
    for (int axis = 0; axis < 3; ++axis)
      if (radii[axis] > 0)
        level.gradient[axis] = scaled[axis] / (radii[axis] * length(scaled));
    return level;
  };
}

Point project(const std::vector<LevelSet>& surfaces, Point x) {
  // Convergence is quadratic, so it takes a few steps, and only rounding is left after one that is this much
  // shorter than the longest.
  constexpr int max_steps = 30;
  constexpr double converged_ratio = 1e-10;
  double longest_step = 0;
  for (int k = 0; k < max_steps; ++k) {
    const Point step = newton_step(surfaces, x);
    const Point next = x + step;
    longest_step = std::max(longest_step, length(step));
    if (next == x || !(length(step) > converged_ratio * longest_step))
      return next;
    x = next;
  }
  return x;
}

Interface plane_interface(const Point& point, const Point& normal) {
  return {.kind = Interface::Kind::plane,
          .level = plane_through(point, normal),
          .point = point,
          .normal = normal};
}

} // namespace pinncheck::mesh
