#pragma once

// Interfaces: surfaces on which the data of a problem may jump, and that a generated mesh should follow.
// problem/zero_sets.h finds them in the expressions. "Surface" means a curve in 2D, and a point in 1D.

#include "mesh/bounding_box.h"
#include "numerics/point.h"

#include <functional>
#include <vector>

namespace pinncheck::mesh {

/// The value and the gradient of a level set function at one point.
struct LevelSetValue {
  double value = 0;
  Point gradient = {};

  /// The point's signed distance from the zero set, to first order.
  [[nodiscard]] double distance() const { return value / length(gradient); }
};

/// A surface, as the zero set of a smooth function.
using LevelSet = std::function<LevelSetValue(const Point&)>;

/// With a unit normal, the function's value is the signed distance.
LevelSet plane_through(const Point& point, const Point& normal);

/// An ellipsoid with axes along the coordinates; the function is negative inside. A radius of zero leaves
/// that axis out, as for a circle or a cylinder.
LevelSet ellipsoid_about(const Point& centre, const Point& radii);

/// A point near `x` on all the surfaces, by Newton's method. A surface that is tangent to the earlier ones,
/// or to their intersection, is ignored. If the method fails, the result is its last iterate: check it where
/// it matters.
Point project(const std::vector<LevelSet>& surfaces, Point x);

/// A surface, as a level set and also in a form that a mesh generator takes. `kind` says which of the members
/// after `level` apply.
struct Interface {
  enum class Kind {
    /// Through `point`, with the unit `normal`. In 2D a line, or its segment between two `points`. In 1D a
    /// point.
    plane,
    /// About `point`, with equal `radii`. In 2D a circle, whose third radius is zero.
    sphere,
    /// Circular, about the line through `point` along `axis`. The radius along `axis` is zero.
    cylinder,
    /// About `point`, with the semi-axes `radii` along the coordinates. In 2D an ellipse.
    ellipsoid,
    /// Through the `points`; closed if the last repeats the first. In 3D it is swept along `axis`.
    curve,
    /// A graph over the coordinate plane normal to `axis`, through a square grid of `points`, row by row.
    sheet,
    /// The curved side of a shape, which the generator has drawn already. Only `level` applies.
    outline
  };
  Kind kind = Kind::plane;
  LevelSet level = {};
  Point point = {};
  Point normal = {};
  Point radii = {};
  int axis = 2;
  std::vector<Point> points = {};

  /// Whether cells can follow it to rounding. They follow the other kinds to `interface_tolerance`.
  [[nodiscard]] bool is_exact() const { return kind == Kind::plane || kind == Kind::sphere; }
};

/// The interface of the kind `plane`. The normal must have length 1.
Interface plane_interface(const Point& point, const Point& normal);

} // namespace pinncheck::mesh
