#pragma once

#include "io/meshes/geometry.h"

/// A geometry in Gmsh's geometry kernel, OpenCASCADE. These functions run within `with_gmsh`.
namespace pinncheck::io {

/// The kernel's tolerance, in its own coordinates.
constexpr double kernel_tolerance = 1e-7;

/// Gmsh's name for a point, curve, surface or volume: its dimension and its tag.
using Entity = std::pair<int, int>;

/// The kernel's tolerances are absolute, so it gets the geometry at a size of about 1, and near the origin.
/// The change of coordinates rounds no corner of a solid.
class CadCoordinates {
public:
  explicit CadCoordinates(const Geometry& geometry);

  [[nodiscard]] double unit() const { return unit_; }
  [[nodiscard]] Point to_kernel(const Point& x) const { return (1 / unit_) * (x - origin_); }
  /// A point on a side of a box, or on such a plane, gets its coordinate exactly, so that `x == 1` holds
  /// there.
  [[nodiscard]] Point to_space(const Point& x) const;

private:
  double unit_;
  Point origin_;
  /// For each axis: the coordinates of those sides and planes.
  std::array<std::vector<double>, 3> planes_;
};

/// Adds an interface to the model, wide enough to cut the whole domain.
Entity add_interface(const mesh::Interface& interface, const Geometry& geometry);

/// Space, cut along the outlines of all primitives and along some further entities.
struct Fragments {
  int dim = 0;
  /// For each solid, the tags of its fragments.
  std::vector<std::set<int>> of_solid;
  /// For each of the further entities, the pieces that it was cut into.
  std::vector<std::vector<Entity>> of_cut;

  /// The tags of the faces that bound a solid.
  [[nodiscard]] std::set<int> outline(int solid) const;
  /// Those of the faces between two of its fragments.
  [[nodiscard]] std::set<int> inner_faces(int solid) const;
};

/// Adds the geometry's primitives to the model, and cuts them with each other and with `cuts`.
Fragments fragment(const Geometry& geometry, const std::vector<Entity>& cuts);

/// The tags of the entities that bound one.
std::vector<int> boundary_of(const Entity& entity);

/// The centre of mass, in the kernel's coordinates.
Point centre_of(const Entity& entity);

/// The points of a curve at these fractions of its parameter's range, in the kernel's coordinates.
std::vector<Point> points_along(int curve, const std::vector<double>& fractions);

} // namespace pinncheck::io
