#pragma once

#include "mesh/interface.h"
#include "mesh/mesh.h"

namespace pinncheck::io {

/// Relative to the size of a geometry: shapes and interfaces that lie closer cannot be told apart. It is five
/// times the tolerance of the geometry kernel.
constexpr double geometry_resolution = 5e-7;

/// A primitive, or two earlier solids joined. An interval and a rectangle are boxes, and a disk is a ball.
struct Solid {
  enum class Kind { box, ball, polygon, sum, difference, intersection };
  Kind kind = Kind::box;
  /// A box's lowest and highest corner, a ball's centre, or a polygon's corners.
  std::vector<Point> points = {};
  double radius = 0;
  std::array<int, 2> operands = {};
};

/// Where a problem's data and conditions change. Of each interface, the mesh follows the pieces that matter.
struct Jumps {
  std::vector<mesh::Interface> interfaces = {};
  /// Numbers that are equal at two points of the domain if the data do not jump between them.
  std::function<std::vector<double>(const Point&)> material = {};
  /// The same for two points of the boundary, and the conditions.
  std::function<std::vector<double>(const Point&)> condition = {};
  /// That of the domain.
  mesh::BoundingBox bounding_box = {};
  /// The shifts between periodic parts, which must be divided alike.
  std::vector<Point> periods = {};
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
  Jumps jumps = {};
};

/// The length that `geometry_resolution` is relative to: a power of two near the size of the largest solid.
double size_of(const Geometry& geometry);

/// A coarse mesh of simplices that follows every solid's outline and the jumps, with circles and spheres
/// exact.
mesh::Mesh mesh_geometry(const Geometry& geometry);

} // namespace pinncheck::io
