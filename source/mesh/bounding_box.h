#pragma once

// Axis-parallel bounding boxes.

#include "numerics/point.h"

#include <vector>

namespace pinncheck::mesh {

/// A closed box with edges along the axes. Beyond the problem's dimension it has no width.
struct BoundingBox {
  Point lower = {};
  Point upper = {};

  [[nodiscard]] Point centre() const { return 0.5 * (lower + upper); }
  [[nodiscard]] double diagonal() const { return length(upper - lower); }
  /// The error that rounding may leave in the computed position of a surface within the box.
  [[nodiscard]] double rounding() const {
    // Some hundred roundings of a coordinate: a position is the result of many operations.
    constexpr double relative_error = 1e-13;
    return relative_error * (diagonal() + length(centre()));
  }
  /// Whether `x` lies in the box, or within `margin` of it along each axis. False for NaN.
  [[nodiscard]] bool holds(const Point& x, double margin = 0) const;
  /// The box grown at both ends of each axis by this fraction of its width along that axis.
  [[nodiscard]] BoundingBox padded(double fraction) const;
  /// The box grown at both ends of all three axes by this length.
  [[nodiscard]] BoundingBox widened(double margin) const;
};

/// The smallest box that contains `points`, which must not be empty.
BoundingBox bounding_box_of(const std::vector<Point>& points);

} // namespace pinncheck::mesh
