#pragma once

#include "gmsh_model.h"

#include "io/meshes/cad_coordinates.h"

#include <optional>

/// Draws a geometry in Gmsh's current model, with the OpenCASCADE kernel, and asks about its entities. Points
/// of the model are in the kernel's coordinates. A face is an entity of one dimension less than the geometry.
namespace pinncheck::worker {

/// Adds an interface, wide enough to cut the whole domain, about a `centre` in physical coordinates.
Entity add_interface(const mesh::Interface& interface, const Point& centre, const io::Geometry& geometry);

/// The pieces into which space is cut by the boundaries of all primitives and by some further entities. Every
/// solid is a union of such fragments, so no other Boolean operation is needed.
struct Fragments {
  int dim = 0;
  /// For each solid of the geometry, the tags of its fragments.
  std::vector<std::set<int>> of_solid;
  /// For each of the further entities, the pieces that it was cut into.
  std::vector<std::vector<Entity>> of_cut;

  /// The tags of the faces that bound a solid.
  [[nodiscard]] std::set<int> boundary_faces(int solid) const;
  /// The tags of the faces between two of its fragments.
  [[nodiscard]] std::set<int> interior_faces(int solid) const;
};

/// Adds the geometry's primitives, and cuts them with each other and with `cuts`, which are in the model
/// already.
Fragments fragment(const io::Geometry& geometry, const std::vector<Entity>& cuts);

/// The tags of the entities that bound one. Their dimension is one less.
std::vector<int> boundary_of(const Entity& entity);

Point centre_of_mass(const Entity& entity);

bool is_plane(int surface);

/// The points of a curve at these fractions of its parameter's range.
std::vector<Point> points_along(int curve, const std::vector<double>& fractions);

/// The centre of the circle that a curve lies on; nothing for a straight line, or any other curve.
std::optional<Point> circle_centre(int curve);

} // namespace pinncheck::worker
