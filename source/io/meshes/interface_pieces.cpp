#include "io/meshes/interface_pieces.h"

#include "support/containers.h"

#include <gmsh.h>

namespace pinncheck::io {
namespace {

namespace occ = gmsh::model::occ;

/// The centre of the largest triangle of a meshed surface, moved onto that surface.
Point point_on_surface(int surface) {
  constexpr int triangle = 2;
  std::vector<std::size_t> nodes;
  std::vector<double> xyz;
  std::vector<double> unused;
  gmsh::model::mesh::getNodesByElementType(triangle, nodes, xyz, unused, surface, false);
  const auto corner = [&](int k) { return Point(xyz[3 * k], xyz[3 * k + 1], xyz[3 * k + 2]); };
  Point centre = centre_of({2, surface});
  double largest = 0;
  for (int k = 0; k < count(nodes); k += 3)
    if (const double area = length(cross(corner(k + 1) - corner(k), corner(k + 2) - corner(k)));
        area > largest) {
      largest = area;
      centre = (1.0 / 3) * (corner(k) + corner(k + 1) + corner(k + 2));
    }
  gmsh::model::getClosestPoint(2, surface, {centre.begin(), centre.end()}, xyz, unused);
  return corner(0);
}

/// Cuts the solids along the whole of each interface, and judges the pieces.
class PieceFinder {
public:
  explicit PieceFinder(const Geometry& geometry)
      : jumps_(geometry.jumps), dim_(geometry.dim), coordinates_(geometry) {
    std::vector<Entity> whole;
    for (const mesh::Interface& interface : jumps_.interfaces)
      whole.push_back(add_interface(interface, geometry));
    fragments_ = fragment(geometry, whole);
    inner_faces_ = fragments_.inner_faces(geometry.domain);
    if (dim_ == 3) {
      gmsh::option::setNumber("Mesh.MeshSizeFromCurvature", 12);
      gmsh::model::mesh::generate(2);
    }
    if (dim_ > 1)
      for (const int face : fragments_.outline(geometry.domain))
        for (const int edge : boundary_of({dim_ - 1, face}))
          conditions_at_[edge].insert(jumps_.condition(point_on(face)));
  }

  /// Copies of those that matter.
  std::vector<InterfacePiece> run() {
    for (int k = 0; k < count(jumps_.interfaces); ++k)
      for (const Entity& piece : fragments_.of_cut[k])
        if (inner_faces_.contains(piece.second))
          judge(piece, k);
    return kept_;
  }

private:
  /// In space: a point well within a face.
  [[nodiscard]] Point point_on(int face) const {
    if (dim_ == 1)
      return coordinates_.to_space(centre_of({0, face}));
    return coordinates_.to_space(dim_ == 2 ? points_along(face, {0.5})[0] : point_on_surface(face));
  }

  [[nodiscard]] bool separates_materials(int face, const mesh::LevelSet& level) const {
    const Point x = mesh::project({level}, point_on(face));
    const auto differs_across = [&](double distance) {
      const Point across = distance * unit(level(x).gradient);
      return jumps_.material(x - across) != jumps_.material(x + across);
    };
    // The short probe is just beyond rounding, and sees a material that is thin here. The long one sees the
    // interfaces that were merged into this one.
    return differs_across(1e-12 * (coordinates_.unit() + length(x))) ||
           differs_across(geometry_resolution * coordinates_.unit());
  }

  void judge(const Entity& piece, int interface) {
    const bool is_kept = separates_materials(piece.second, jumps_.interfaces[interface].level);
    if (is_kept)
      keep(piece, interface);
    if (dim_ == 1)
      return;
    for (const int edge : boundary_of(piece)) {
      const auto conditions = conditions_at_.find(edge);
      if (conditions == conditions_at_.end())
        continue;
      if (is_kept)
        keep_periodic_copies({dim_ - 2, edge}, interface);
      else if (conditions->second.size() > 1)
        keep({dim_ - 2, edge}, interface);
    }
  }

  /// The copy lies `shift` away.
  void keep(const Entity& entity, int interface, const Point& shift = {}) {
    if (!seen_.insert({entity, shift}).second)
      return;
    gmsh::vectorpair copies;
    occ::copy({entity}, copies);
    if (!is_zero(shift))
      occ::translate(copies, shift[0], shift[1], shift[2]);
    kept_.push_back({copies[0], is_zero(shift) ? interface : -1});
  }

  void keep_periodic_copies(const Entity& trace, int interface) {
    const Point centre = coordinates_.to_space(centre_of(trace));
    for (const Point& period : jumps_.periods)
      for (const Point& shift : {period, -1 * period})
        if (jumps_.bounding_box.holds(centre + shift, kernel_tolerance * coordinates_.unit()))
          keep(trace, interface, (1 / coordinates_.unit()) * shift);
  }

  const Jumps& jumps_;
  int dim_;
  CadCoordinates coordinates_;
  Fragments fragments_;
  std::set<int> inner_faces_;
  /// For each edge of the boundary, in 2D each vertex: the distinct conditions of the faces that meet there.
  std::map<int, std::set<std::vector<double>>> conditions_at_;
  std::set<std::pair<Entity, Point>> seen_;
  std::vector<InterfacePiece> kept_;
};

} // namespace

std::vector<InterfacePiece> add_interface_pieces(const Geometry& geometry) {
  if (geometry.jumps.interfaces.empty())
    return {};
  PieceFinder finder(geometry);
  gmsh::vectorpair scaffolding;
  gmsh::model::getEntities(scaffolding);
  std::vector<InterfacePiece> pieces = finder.run();
  gmsh::model::mesh::clear();
  // An entity can go only after those that it bounds.
  std::sort(scaffolding.rbegin(), scaffolding.rend());
  occ::remove(scaffolding);
  occ::synchronize();
  return pieces;
}

} // namespace pinncheck::io
