#pragma once

#include "io/meshes/inp_keywords.h"

/// Where the nodes of an Abaqus file lie. A node's coordinates are made Cartesian, then taken from the
/// current *SYSTEM to that of their part, and then moved with the instance. Angles are in degrees.
namespace pinncheck::io {

enum class CoordinateKind {
  rectangular,
  /// (r, theta, z)
  cylindrical,
  /// (r, theta, phi), where phi is measured from the plane z = 0.
  spherical
};

/// From the parameter SYSTEM of *NODE.
CoordinateKind read_coordinate_kind(const Keyword& node_keyword, const InpCursor& cursor);

Point to_cartesian(Point x, CoordinateKind kind);

/// A local Cartesian system. The default is the global one.
struct LocalSystem {
  Point origin;
  std::array<Point, 3> axes{Point(1, 0, 0), Point(0, 1, 0), Point(0, 0, 1)};

  [[nodiscard]] Point to_global(const Point& x) const;
};

LocalSystem read_local_system(const Keyword& system_keyword, InpCursor& cursor);

/// A translation, and then a rotation about an axis. The default moves nothing.
struct Placement {
  Point translation;
  Point axis_point;
  /// Of unit length, unless the angle is zero.
  Point axis_direction;
  double angle = 0;

  [[nodiscard]] Point apply(const Point& x) const;
};

Placement read_placement(const Keyword& instance_keyword, InpCursor& cursor);

} // namespace pinncheck::io
