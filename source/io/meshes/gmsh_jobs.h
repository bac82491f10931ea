#pragma once

#include "io/meshes/geometry.h"
#include "io/meshes/msh_reader.h"

#include <boost/serialization/array.hpp>
#include <boost/serialization/map.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>

/// The messages of the jobs for which the worker program runs Gmsh (support/worker.h).
///
///   JobKind::read_msh        MshRequest -> RawMesh
///   JobKind::mesh_geometry   MeshingRequest -> RawMesh, if the geometry has no interfaces
///                            MeshingRequest -> JumpQuestions, and then JumpAnswers -> RawMesh, if it has
///
/// The worker knows the shapes, and the library the problem's formulas. So the worker asks, all at once,
/// which pieces of the interfaces matter.
namespace pinncheck::io {

/// For each call. A coarse mesh takes Gmsh seconds at most, so a call that takes longer is taken to hang.
constexpr std::chrono::seconds gmsh_time_limit{120};

/// Which circles and spheres the cells follow exactly.
enum class CurvedFaces {
  all,
  /// Those inside the domain become polygons, and so the solids that they bound are no regions.
  boundary_only
};

/// Its result is in the kernel's coordinates (cad_coordinates.h). An element on an interface is in the group
/// `interface_group`, besides those of the named solids.
struct MeshingRequest {
  /// It arrives without its functions: `Jumps::material`, `Jumps::condition` and `Interface::level` are
  /// empty.
  Geometry geometry;
  /// For each interface, the point to draw it about. For a plane, that nearest to the middle of the domain.
  std::vector<Point> interface_centres = {};
  /// Cells are smaller than the default by this factor.
  double fineness = 1;
  CurvedFaces curved_faces = CurvedFaces::all;
};

/// The group of the elements on an interface. It is negative, and so no solid's. After the interfaces of the
/// jumps comes one for each solid, which is its fitted side.
constexpr int interface_group(int interface) {
  return -1 - interface;
}
/// The inverse, for a negative group.
constexpr int interface_of_group(int group) {
  return -1 - group;
}

/// A point on an interface, or as near to it as the kernel's spline is.
struct InterfacePoint {
  /// An index into `Jumps::interfaces`.
  int interface = 0;
  Point x = {};
};

/// In physical coordinates. The solids and the interfaces have been cut by each other.
struct JumpQuestions {
  /// One within each piece of the boundary.
  std::vector<Point> boundary_points;
  /// One within each piece of an interface that lies inside the domain.
  std::vector<InterfacePoint> interface_points;
};

struct JumpAnswers {
  /// `Jumps::condition` at each of the boundary points.
  std::vector<std::vector<double>> conditions;
  /// For each of the interface points: whether the data jump across the interface there.
  std::vector<bool> separates_materials;
};

} // namespace pinncheck::io

namespace boost::serialization {

template <class Archive>
void serialize(Archive& archive, pinncheck::Point& x, unsigned /*version*/) {
  archive& x[0] & x[1] & x[2];
}

template <class Archive>
void serialize(Archive& archive, pinncheck::mesh::Interface& interface, unsigned /*version*/) {
  archive& interface.kind& interface.point& interface.normal& interface.radii& interface.axis&
      interface.points;
}

template <class Archive>
void serialize(Archive& archive, pinncheck::io::Solid& solid, unsigned /*version*/) {
  archive& solid.kind& solid.points& solid.radius& solid.operands;
}

template <class Archive>
void serialize(Archive& archive, pinncheck::io::Geometry& geometry, unsigned /*version*/) {
  archive& geometry.source& geometry.dim& geometry.solids& geometry.names& geometry.domain& geometry.periodic;
  pinncheck::io::Jumps& jumps = geometry.jumps;
  archive& jumps.interfaces& jumps.bounding_box.lower& jumps.bounding_box.upper& jumps.periods;
}

template <class Archive>
void serialize(Archive& archive, pinncheck::io::MshRequest& request, unsigned /*version*/) {
  archive& request.path& request.groups;
}

template <class Archive>
void serialize(Archive& archive, pinncheck::io::MeshingRequest& request, unsigned /*version*/) {
  archive& request.geometry& request.interface_centres& request.fineness& request.curved_faces;
}

template <class Archive>
void serialize(Archive& archive, pinncheck::io::InterfacePoint& point, unsigned /*version*/) {
  archive& point.interface& point.x;
}

template <class Archive>
void serialize(Archive& archive, pinncheck::io::JumpQuestions& questions, unsigned /*version*/) {
  archive& questions.boundary_points& questions.interface_points;
}

template <class Archive>
void serialize(Archive& archive, pinncheck::io::JumpAnswers& answers, unsigned /*version*/) {
  archive& answers.conditions& answers.separates_materials;
}

} // namespace boost::serialization
