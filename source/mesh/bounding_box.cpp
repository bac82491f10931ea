#include "mesh/bounding_box.h"

#include "support/assertions.h"

#include <algorithm>

namespace pinncheck::mesh {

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

BoundingBox BoundingBox::widened(double margin) const {
  const Point margins(margin, margin, margin);
  return {lower - margins, upper + margins};
}

BoundingBox bounding_box_of(const std::vector<Point>& points) {
  PINNCHECK_ASSERT(!points.empty(), "a bounding box needs a point");
  BoundingBox bounds{points[0], points[0]};
  for (const Point& x : points)
    for (int axis = 0; axis < 3; ++axis) {
      bounds.lower[axis] = std::min(bounds.lower[axis], x[axis]);
      bounds.upper[axis] = std::max(bounds.upper[axis], x[axis]);
    }
  return bounds;
}

} // namespace pinncheck::mesh
