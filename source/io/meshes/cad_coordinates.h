#pragma once

#include "io/meshes/geometry.h"

/// The coordinates in which OpenCASCADE, Gmsh's geometry kernel, sees a geometry. Both the library and the
/// worker program are built with this file.
namespace pinncheck::io {

/// The kernel takes points for equal if they are closer than this in its coordinates (Precision::Confusion).
constexpr double kernel_tolerance = 1e-7;

/// The kernel's tolerances are absolute, so it gets the geometry at a size of about 1, and near the origin.
/// The scale is a power of two and the shift a multiple of it, so the change rounds no corner of a solid.
class CadCoordinates {
public:
  explicit CadCoordinates(const Geometry& geometry);

  /// The physical length that is 1 in the kernel.
  [[nodiscard]] double scale() const { return scale_; }
  [[nodiscard]] Point to_kernel(const Point& x) const { return (1 / scale_) * (x - origin_); }
  /// A point on the face of a box, or on an interface normal to an axis, gets that plane's coordinate
  /// exactly. So a test such as `x == 1` holds there.
  [[nodiscard]] Point to_physical(const Point& x) const;

private:
  double scale_;
  Point origin_;
  /// For each axis: the physical coordinates of the planes that are normal to it.
  std::array<std::vector<double>, 3> planes_;
};

} // namespace pinncheck::io
