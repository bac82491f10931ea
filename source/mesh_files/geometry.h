#pragma once

#include "mesh/mesh.h"

namespace pinncheck {

/// A primitive, or two earlier solids joined. An interval and a rectangle are boxes, and a disk is a ball.
struct Solid {
  enum class Kind { box, ball, polygon, sum, difference, intersection };
  Kind kind = Kind::box;
  /// A box's lowest and highest corner, a ball's centre, or a polygon's corners.
  std::vector<Point> points = {};
  double radius = 0;
  std::array<int, 2> operands = {};
};

struct Geometry {
  /// Where it was written, for messages.
  std::string source;
  int dim = 0;
  std::vector<Solid> solids = {};
  /// Each name becomes a region and a part of the boundary, and so does each side of a named box.
  std::map<std::string, int> names = {};
  int domain = 0;
  /// Pairs of parts that must be meshed alike.
  std::vector<std::array<std::string, 2>> periodic = {};
};

/// A coarse mesh of simplices that follows every solid's outline, with circles and spheres exact.
Mesh mesh_geometry(const Geometry& geometry);

} // namespace pinncheck
