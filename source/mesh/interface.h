#pragma once

#include "numerics/point.h"

#include <functional>
#include <vector>

namespace pinncheck::mesh {

/// A smooth function at a point.
struct LevelSetValue {
  double value = 0;
  Point gradient = {};

  /// The signed distance from its zero set, to first order.
  [[nodiscard]] double distance() const { return value / length(gradient); }
};

/// A surface, as the zero set of a function.
using LevelSet = std::function<LevelSetValue(const Point&)>;

LevelSet plane_through(const Point& point, const Point& normal);

/// A radius of zero leaves that axis out, as for a circle or a cylinder.
LevelSet ellipsoid_about(const Point& centre, const Point& radii);

/// A point near `x` on all the surfaces, by Newton's method. Where one is tangent to earlier ones, they
/// prevail.
Point project(const std::vector<LevelSet>& surfaces, Point x);

/// A surface on which the data may jump, in a form that a mesh generator takes. In 2D it is a curve.
struct Interface {
  enum class Kind {
    /// Through `point`, with the unit `normal`. In 2D a line, and in 1D a point.
    plane,
    /// About `point`, with the `radii`. In 2D a circle.
    sphere,
    /// As a sphere, but the radius along `axis` is zero.
    cylinder,
    ellipsoid,
    /// Through the `points`; closed if the last repeats the first. In 3D it is swept along `axis`.
    curve,
    /// A graph over a coordinate plane, through a square grid of `points`.
    sheet
  };
  Kind kind = Kind::plane;
  LevelSet level = {};
  Point point = {};
  Point normal = {};
  Point radii = {};
  int axis = 2;
  std::vector<Point> points = {};

  /// Whether cells follow it to rounding. They follow the others by polynomials.
  [[nodiscard]] bool is_exact() const { return kind == Kind::plane || kind == Kind::sphere; }
};

/// A box with sides along the axes.
struct BoundingBox {
  Point lower = {};
  Point upper = {};

  [[nodiscard]] Point centre() const { return 0.5 * (lower + upper); }
  [[nodiscard]] double diagonal() const { return length(upper - lower); }
  /// What rounding may leave in the position of a surface within it.
  [[nodiscard]] double rounding() const { return 1e-13 * (diagonal() + length(centre())); }
  [[nodiscard]] bool holds(const Point& x, double margin = 0) const;
  /// Wider on each side by this fraction of its width along that axis.
  [[nodiscard]] BoundingBox padded(double fraction) const;
};

BoundingBox bounding_box_of(const std::vector<Point>& points);

} // namespace pinncheck::mesh
