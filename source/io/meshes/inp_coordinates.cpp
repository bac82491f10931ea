#include "io/meshes/inp_coordinates.h"

#include "support/text.h"

#include <boost/math/special_functions/cos_pi.hpp>
#include <boost/math/special_functions/sin_pi.hpp>

namespace pinncheck::io {
namespace {

/// These are exact at multiples of 90 degrees, so that a face which is normal to an axis stays so.
double cos_degrees(double angle) {
  return boost::math::cos_pi(angle / 180);
}
double sin_degrees(double angle) {
  return boost::math::sin_pi(angle / 180);
}

} // namespace

CoordinateKind read_coordinate_kind(const Keyword& node_keyword, const InpCursor& cursor) {
  const std::string letter = lower_case(node_keyword.value("system").substr(0, 1));
  if (letter == "c")
    return CoordinateKind::cylindrical;
  if (letter == "s")
    return CoordinateKind::spherical;
  if (!letter.empty() && letter != "r")
    cursor.fail("SYSTEM must be R, C or S. Export the mesh again.");
  return CoordinateKind::rectangular;
}

Point to_cartesian(Point x, CoordinateKind kind) {
  if (kind == CoordinateKind::rectangular)
    return x;
  // Spherical coordinates go by way of cylindrical ones.
  if (kind == CoordinateKind::spherical)
    x = {x[0] * cos_degrees(x[2]), x[1], x[0] * sin_degrees(x[2])};
  return {x[0] * cos_degrees(x[1]), x[0] * sin_degrees(x[1]), x[2]};
}

Point LocalSystem::to_global(const Point& x) const {
  return origin + x[0] * axes[0] + x[1] * axes[1] + x[2] * axes[2];
}

// The first data line has the origin, and may have a point on the first axis. A second line has a point in
// the plane of the first two axes. Without it, the third axis is the global one.
LocalSystem read_local_system(const Keyword& system_keyword, InpCursor& cursor) {
  const Fields first_line = cursor.read(system_keyword, 0);
  LocalSystem system{.origin = cursor.point(first_line, 0)};
  if (first_line.size() <= 3)
    return system;
  const Point along_first_axis = cursor.point(first_line, 3) - system.origin;
  auto& [first_axis, second_axis, third_axis] = system.axes;
  if (system_keyword.data.size() > 1) {
    const Point in_plane = cursor.point(cursor.read(system_keyword, 1), 0) - system.origin;
    third_axis = unit(cross(along_first_axis, in_plane));
  }
  second_axis = unit(cross(third_axis, along_first_axis));
  first_axis = cross(second_axis, third_axis);
  return system;
}

// Rodrigues' formula.
Point Placement::apply(const Point& x) const {
  const Point translated = x + translation;
  if (angle == 0)
    return translated;
  const Point axial = dot(axis_direction, translated - axis_point) * axis_direction;
  const Point radial = translated - axis_point - axial;
  return axis_point + axial + cos_degrees(angle) * radial +
         sin_degrees(angle) * cross(axis_direction, radial);
}

// The first data line has the translation. The second has two points on the axis, and the angle.
Placement read_placement(const Keyword& instance_keyword, InpCursor& cursor) {
  const Point translation = cursor.point(cursor.read(instance_keyword, 0), 0);
  const Fields rotation = cursor.read(instance_keyword, 1);
  const Point axis_point = cursor.point(rotation, 0);
  return {.translation = translation,
          .axis_point = axis_point,
          .axis_direction = unit(cursor.point(rotation, 3) - axis_point),
          .angle = cursor.number(rotation, 6)};
}

} // namespace pinncheck::io
