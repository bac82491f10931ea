// The library's half of meshing a geometry. The worker program runs Gmsh, in
// applications/worker/mesh_geometry.cpp. Here its questions about the problem are answered, and its straight
// mesh is curved and checked.

#include "io/meshes/geometry.h"

#include "io/meshes/cad_coordinates.h"
#include "io/meshes/gmsh_jobs.h"
#include "mesh/cell_shape.h"
#include "mesh/coarse_mesh.h"
#include "mesh/coarsening.h"
#include "mesh/curved_faces.h"
#include "mesh/decimation.h"
#include "mesh/rings.h"
#include "support/containers.h"
#include "support/progress.h"
#include "support/worker_job.h"
#include <pinncheck/errors.h>

namespace pinncheck::io {
namespace {

struct Attempt {
  /// See MeshingRequest.
  double fineness = 1;
  CurvedFaces curved_faces = CurvedFaces::all;
  /// The mesh is taken if, within each cell, the smallest Jacobian determinant is more than this fraction of
  /// the largest.
  double min_jacobian_ratio = 0;
};

/// While a finer mesh is still cheap, a strongly distorted cell is reason to try one. After that any mesh
/// will do whose cells are clearly not folded, by an empirical margin.
constexpr double well_shaped = mesh::well_shaped_jacobian_ratio;
constexpr double unfolded = 1e-4;

/// A cell that is large beside a narrow gap folds when its face is curved, so finer meshes are tried, each by
/// a factor of about 1.5. None helps where a circle inside the domain touches the boundary, as in a rectangle
/// with a rounded end: then only the boundary is curved.
constexpr std::array<Attempt, 6> attempts{{{1, CurvedFaces::all, well_shaped},
                                           {1.5, CurvedFaces::all, well_shaped},
                                           {2.3, CurvedFaces::all, unfolded},
                                           {1, CurvedFaces::boundary_only, well_shaped},
                                           {3.5, CurvedFaces::all, unfolded},
                                           {2.3, CurvedFaces::boundary_only, unfolded}}};

/// Compares the materials on the two sides of an interface, at two distances. The shorter is just beyond
/// rounding, and sees a material that is thin here. The longer reaches past the interfaces that were merged
/// into this one.
bool separates_materials(const Jumps& jumps, const InterfacePoint& point, double scale) {
  // Some thousands of roundings of the coordinates.
  constexpr double beyond_rounding = 1e-12;
  const mesh::LevelSet& level = jumps.interfaces.at(point.interface).level;
  const Point x = mesh::project({level}, point.x);
  const auto differs_at = [&](double distance) {
    const Point step = distance * unit(level(x).gradient);
    return jumps.material(x - step) != jumps.material(x + step);
  };
  return differs_at(beyond_rounding * (scale + length(x))) || differs_at(geometry_resolution * scale);
}

JumpAnswers answer(const JumpQuestions& questions, const Geometry& geometry) {
  const double scale = size_of(geometry);
  JumpAnswers answers;
  for (const Point& x : questions.boundary_points)
    answers.conditions.push_back(geometry.jumps.condition(x));
  for (const InterfacePoint& point : questions.interface_points)
    answers.separates_materials.push_back(separates_materials(geometry.jumps, point, scale));
  return answers;
}

/// Gmsh's mesh, in the kernel's coordinates.
mesh::RawMesh run_gmsh(const Geometry& geometry, const Attempt& attempt, const FailureText& failure) {
  MeshingRequest request{
      .geometry = geometry, .fineness = attempt.fineness, .curved_faces = attempt.curved_faces};
  const Point middle = geometry.jumps.bounding_box.centre();
  for (const mesh::Interface& interface : geometry.jumps.interfaces) {
    const bool is_plane = interface.kind == mesh::Interface::Kind::plane;
    request.interface_centres.push_back(is_plane ? mesh::project({interface.level}, middle)
                                                 : interface.point);
  }
  WorkerJob job(JobKind::mesh_geometry, failure, gmsh_time_limit);
  if (geometry.jumps.interfaces.empty())
    return job.call<mesh::RawMesh>(request);
  const auto questions = job.call<JumpQuestions>(request);
  return job.call<mesh::RawMesh>(answer(questions, geometry));
}

void move_to_physical(mesh::RawMesh& raw, const CadCoordinates& coordinates) {
  for (auto& [number, x] : raw.nodes)
    x = coordinates.to_physical({x[0], x[1], x[2]});
  for (auto& [nodes, centre] : raw.sphere_centres)
    centre = coordinates.to_physical({centre[0], centre[1], centre[2]});
}

/// An element on an interface, by the node numbers of the RawMesh.
struct InterfaceElement {
  int interface = 0;
  std::vector<long long> nodes;
};

/// Takes the groups that mark interfaces off the elements, since they must not become parts.
std::vector<InterfaceElement> take_interface_elements(mesh::RawMesh& raw) {
  std::vector<InterfaceElement> elements;
  for (mesh::Element& element : raw.elements) {
    for (const int group : element.groups)
      if (group < 0)
        elements.push_back({.interface = interface_of_group(group), .nodes = element.nodes});
    std::erase_if(element.groups, [](int group) { return group < 0; });
  }
  return elements;
}

/// Those of the jumps, and then one for each solid, as `interface_group` numbers them.
std::vector<mesh::Interface> interfaces_and_sides(const Geometry& geometry) {
  std::vector<mesh::Interface> all = geometry.jumps.interfaces;
  for (const Solid& solid : geometry.solids)
    all.push_back(solid.has_fitted_side()
                      ? mesh::Interface{.kind = mesh::Interface::Kind::outline, .level = side_of(solid)}
                      : mesh::Interface());
  return all;
}

/// Connects a mesh, and curves it to follow the interfaces. Nothing if it is too coarse for them.
std::optional<mesh::Mesh> connect_and_curve(mesh::RawMesh raw, const Geometry& geometry) {
  const std::vector<InterfaceElement> interface_elements = take_interface_elements(raw);
  mesh::Mesh mesh = mesh::connect(raw, geometry.source);
  // Connecting numbers the nodes anew, so they are matched by position.
  std::map<std::array<double, 3>, int> node_at;
  for (int node = 0; node < count(mesh.nodes); ++node)
    node_at[mesh.nodes[node]] = node;
  std::vector<mesh::Facet> facets;
  for (const InterfaceElement& element : interface_elements) {
    mesh::Facet& facet = facets.emplace_back(mesh::Facet{element.interface, {}});
    for (const long long number : element.nodes) {
      const auto found = node_at.find(raw.nodes.at(number));
      if (found == node_at.end())
        return std::nullopt;
      facet.nodes.push_back(found->second);
    }
    std::ranges::sort(facet.nodes);
  }
  if (mesh.dim != geometry.dim || !mesh::bend_to_interfaces(mesh, facets, interfaces_and_sides(geometry)))
    return std::nullopt;
  mesh::bend_within_rings(mesh, facets);
  return mesh;
}

} // namespace

mesh::Mesh mesh_geometry(const Geometry& geometry) {
  const FailureText failure{.what = geometry.source + ": the geometry cannot be meshed",
                            .advice =
                                "Look for shapes that only touch, and for a polygon that crosses itself."};
  show_progress("Meshing the shapes");
  for (const Attempt& attempt : attempts) {
    mesh::RawMesh raw = run_gmsh(geometry, attempt, failure);
    move_to_physical(raw, CadCoordinates(geometry));
    try {
      std::optional<mesh::Mesh> mesh = connect_and_curve(std::move(raw), geometry);
      // Decimation mends the flat cells that Gmsh leaves at a sphere, and so spares a finer attempt. It knows
      // neither interfaces, fitted sides nor periods here.
      const bool is_plain = geometry.jumps.interfaces.empty() && geometry.periodic.empty() &&
                            std::ranges::none_of(geometry.solids, &Solid::has_fitted_side);
      if (mesh && geometry.dim == 3 && is_plain && mesh::has_curved_cells(*mesh))
        mesh = mesh::decimated(*mesh);
      if (mesh && mesh::least_jacobian_ratio(mesh::make_coarse_mesh(*mesh)) > attempt.min_jacobian_ratio)
        return *mesh;
    } catch (const InputError&) {
      // Degenerate or folded cells, which the next attempt may not have.
      continue;
    }
  }
  throw InputError(failure.what + ". " + failure.advice);
}

} // namespace pinncheck::io
