#pragma once

#include "mesh/interface.h"
#include "mesh/mesh.h"

/// A domain given by constructive solid geometry, as in the [geometry] table of a problem file, and its
/// meshing.
namespace pinncheck::io {

/// Relative to `size_of` a geometry: shapes and interfaces that lie closer cannot be told apart. It is five
/// times the tolerance of the geometry kernel, OpenCASCADE.
constexpr double geometry_resolution = 5e-7;

/// A primitive, or a Boolean operation on two other solids.
struct Solid {
  /// An interval and a rectangle are boxes, and a disk is a ball. `sum` is the union.
  enum class Kind { box, ball, polygon, ellipse, cylinder, sum, difference, intersection };
  Kind kind = Kind::box;
  /// A box's lowest and highest corner; a ball's centre; a polygon's corners; an ellipse's centre, and an end
  /// of its longer axis; or the ends of a cylinder's axis. Empty for an operation.
  std::vector<Point> points = {};
  /// Of a ball or a cylinder; or the shorter semi-axis of an ellipse.
  double radius = 0;
  /// Of an operation: indices into `Geometry::solids`, both lower than that of this solid.
  std::array<int, 2> operands = {};

  [[nodiscard]] bool is_primitive() const { return !points.empty(); }
  /// Whether cells follow its curved side by polynomials, as they do a general interface.
  [[nodiscard]] bool has_fitted_side() const { return kind == Kind::ellipse || kind == Kind::cylinder; }
};

/// Where a problem's data and boundary conditions change. The mesh follows only those pieces of the
/// interfaces across which something does change.
struct Jumps {
  std::vector<mesh::Interface> interfaces = {};
  /// Numbers that are equal at two points of the domain if the data do not jump between them.
  std::function<std::vector<double>(const Point&)> material = {};
  /// The same for two points of the boundary, and the boundary conditions.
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
  /// Indices into `solids`. Each name becomes a region and a part of the boundary. Each face of a named box
  /// or cylinder becomes a part too, such as "plate.left".
  std::map<std::string, int> names = {};
  /// The index of the solid to mesh.
  int domain = 0;
  /// The names of pairs of parts that must be meshed alike.
  std::vector<std::array<std::string, 2>> periodic = {};
  Jumps jumps = {};
};

/// The geometry's length scale: the power of two that is nearest to the size of its largest primitive.
double size_of(const Geometry& geometry);

/// That side, of a solid that has one. The level is about the distance over the `radius`.
mesh::LevelSet side_of(const Solid& solid);

/// A mesh with few cells that follows the boundary of every solid, and the jumps. Circles and spheres are
/// exact. The cells are simplices, unless the domain is one thin box. Throws an InputError if the domain is
/// empty or cannot be meshed.
mesh::Mesh mesh_geometry(const Geometry& geometry);

} // namespace pinncheck::io
