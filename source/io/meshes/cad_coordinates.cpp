#include "io/meshes/cad_coordinates.h"

#include "support/containers.h"

namespace pinncheck::io {
namespace {

/// A geometry within this many scales of the origin is not shifted: that would gain less than two digits.
constexpr double max_unshifted_distance = 64;

/// In the kernel's coordinates: some thousands of roundings, for its arithmetic, and yet far below its
/// tolerance.
constexpr double snapping_distance = 1e-12;

} // namespace

double size_of(const Geometry& geometry) {
  double size = 0;
  for (const Solid& solid : geometry.solids)
    for (const Point& x : solid.points)
      size = std::max(size, length(x - solid.points[0]) + 2 * solid.radius);
  return std::exp2(std::round(std::log2(size)));
}

mesh::LevelSet side_of(const Solid& solid) {
  const Point axis = unit(solid.points[1] - solid.points[0]);
  const double axial_weight =
      solid.kind == Solid::Kind::ellipse ? std::pow(length(solid.points[1] - solid.points[0]), -2) : 0;
  return [=, origin = solid.points[0], radial_weight = std::pow(solid.radius, -2)](const Point& x) {
    const Point along = dot(x - origin, axis) * axis;
    const Point weighted = axial_weight * along + radial_weight * (x - origin - along);
    const double size = std::sqrt(dot(weighted, x - origin));
    return mesh::LevelSetValue{size - 1, (1 / size) * weighted};
  };
}

CadCoordinates::CadCoordinates(const Geometry& geometry) : scale_(size_of(geometry)) {
  for (int axis = 0; axis < geometry.dim; ++axis) {
    const double distance = std::round(geometry.solids[0].points[0][axis] / scale_);
    if (std::abs(distance) > max_unshifted_distance)
      origin_[axis] = distance * scale_;
    for (const mesh::Interface& interface : geometry.jumps.interfaces)
      if (interface.kind == mesh::Interface::Kind::plane && std::abs(interface.normal[axis]) == 1)
        planes_[axis].push_back(interface.point[axis]);
    for (const Solid& solid : geometry.solids)
      if (solid.kind == Solid::Kind::box)
        append(planes_[axis], {solid.points[0][axis], solid.points[1][axis]});
  }
}

Point CadCoordinates::to_physical(const Point& x) const {
  Point result = origin_ + scale_ * x;
  for (int axis = 0; axis < 3; ++axis)
    for (const double plane : planes_[axis])
      if (std::abs(result[axis] - plane) < snapping_distance * scale_)
        result[axis] = plane;
  return result;
}

} // namespace pinncheck::io
