#include "interface_pieces.h"

#include "io/meshes/element_codes.h"
#include "support/containers.h"

#include <gmsh.h>

namespace pinncheck::worker {
namespace {

namespace occ = gmsh::model::occ;

/// For the mesh that serves only to find a point within each surface. Its triangles need to stay near the
/// surface, and no more.
constexpr double search_edges_per_turn = 12;

/// The centre of the largest triangle of a meshed surface, moved onto that surface. The centre of mass would
/// not do: that of a ring or a sphere is not on it.
Point point_within_surface(int surface) {
  std::vector<std::size_t> nodes;
  std::vector<double> xyz;
  std::vector<double> unused;
  gmsh::model::mesh::getNodesByElementType(io::gmsh_code::triangle, nodes, xyz, unused, surface,
                                           /*returnParametricCoord=*/false);
  const auto point = [&](int k) { return Point(xyz[3 * k], xyz[3 * k + 1], xyz[3 * k + 2]); };
  Point centre = centre_of_mass({2, surface});
  double max_area = 0;
  for (int k = 0; k < count(nodes); k += 3) {
    const double area = length(cross(point(k + 1) - point(k), point(k + 2) - point(k))) / 2;
    if (area > max_area) {
      max_area = area;
      centre = (1.0 / 3) * (point(k) + point(k + 1) + point(k + 2));
    }
  }
  gmsh::model::getClosestPoint(2, surface, {centre.begin(), centre.end()}, xyz, unused);
  return point(0);
}

/// Cuts the solids along the whole of each interface, and copies the pieces that matter.
class PieceFinder {
public:
  explicit PieceFinder(const io::MeshingRequest& request)
      : jumps_(request.geometry.jumps), dim_(request.geometry.dim), coordinates_(request.geometry) {
    const io::Geometry& geometry = request.geometry;
    std::vector<Entity> interfaces;
    for (int k = 0; k < count(jumps_.interfaces); ++k)
      interfaces.push_back(add_interface(jumps_.interfaces[k], request.interface_centres[k], geometry));
    const Fragments fragments = fragment(geometry, interfaces);

    const std::set<int> interior_faces = fragments.interior_faces(geometry.domain);
    for (int interface = 0; interface < count(jumps_.interfaces); ++interface)
      for (const auto& [dim, tag] : fragments.of_cut[interface])
        if (interior_faces.contains(tag))
          interior_pieces_.push_back({.interface = interface, .face = tag});
    // In 1D the boundary is points, which nothing divides.
    if (dim_ > 1)
      boundary_faces_ = fragments.boundary_faces(geometry.domain);
    if (dim_ == 3) {
      gmsh::option::setNumber("Mesh.MeshSizeFromCurvature", search_edges_per_turn);
      gmsh::model::mesh::generate(2);
    }
  }

  [[nodiscard]] io::JumpQuestions questions() const {
    io::JumpQuestions questions;
    for (const int face : boundary_faces_)
      questions.boundary_points.push_back(point_within(face));
    for (const InteriorPiece& piece : interior_pieces_)
      questions.interface_points.push_back({.interface = piece.interface, .x = point_within(piece.face)});
    return questions;
  }

  std::vector<InterfacePiece> copy_pieces(const io::JumpAnswers& answers) {
    auto condition = answers.conditions.begin();
    for (const int face : boundary_faces_) {
      for (const int edge : boundary_of({dim_ - 1, face}))
        conditions_at_edge_[edge].insert(*condition);
      ++condition;
    }
    for (int k = 0; k < count(interior_pieces_); ++k) {
      const InteriorPiece& piece = interior_pieces_[k];
      if (answers.separates_materials[k]) {
        copy({dim_ - 1, piece.face}, piece.interface);
        for (const int trace : traces_of(piece.face))
          copy_to_periodic_parts({dim_ - 2, trace}, piece.interface);
      } else {
        for (const int trace : traces_of(piece.face))
          if (conditions_at_edge_.at(trace).size() > 1)
            copy({dim_ - 2, trace}, piece.interface);
      }
    }
    return copies_;
  }

private:
  /// A piece of an interface inside the domain, by the tag of its face.
  struct InteriorPiece {
    int interface = 0;
    int face = 0;
  };

  /// In physical coordinates: a point of a face, well away from its edges.
  [[nodiscard]] Point point_within(int face) const {
    if (dim_ == 1)
      return coordinates_.to_physical(centre_of_mass({0, face}));
    if (dim_ == 2)
      return coordinates_.to_physical(points_along(face, {0.5})[0]);
    return coordinates_.to_physical(point_within_surface(face));
  }

  /// The edges of a face that lie on the boundary of the domain.
  [[nodiscard]] std::vector<int> traces_of(int face) const {
    if (dim_ == 1)
      return {};
    std::vector<int> edges = boundary_of({dim_ - 1, face});
    std::erase_if(edges, [&](int edge) { return !conditions_at_edge_.contains(edge); });
    return edges;
  }

  /// Makes each copy once. `shift` is in the kernel's coordinates.
  void copy(const Entity& entity, int interface, const Point& shift = {}) {
    const bool is_new = copied_.insert({entity, shift}).second;
    if (!is_new)
      return;
    std::vector<Entity> copies;
    occ::copy({entity}, copies);
    if (is_zero(shift)) {
      copies_.push_back({.entity = copies[0], .interface = interface});
      return;
    }
    occ::translate(copies, shift[0], shift[1], shift[2]);
    copies_.push_back({.entity = copies[0], .interface = std::nullopt});
  }

  void copy_to_periodic_parts(const Entity& trace, int interface) {
    const Point centre = coordinates_.to_physical(centre_of_mass(trace));
    for (const Point& period : jumps_.periods)
      for (const Point& shift : {period, -1 * period})
        if (jumps_.bounding_box.holds(centre + shift, io::kernel_tolerance * coordinates_.scale()))
          copy(trace, interface, (1 / coordinates_.scale()) * shift);
  }

  const io::Jumps& jumps_;
  int dim_;
  io::CadCoordinates coordinates_;
  std::vector<InteriorPiece> interior_pieces_;
  std::set<int> boundary_faces_;
  /// For each edge of the boundary, in 2D each vertex: the distinct conditions of the faces that meet there.
  std::map<int, std::set<std::vector<double>>> conditions_at_edge_;
  /// The originals and the shifts of `copies_`.
  std::set<std::pair<Entity, Point>> copied_;
  std::vector<InterfacePiece> copies_;
};

} // namespace

std::vector<InterfacePiece> add_interface_pieces(const io::MeshingRequest& request,
                                                 const AskAboutJumps& ask) {
  if (request.geometry.jumps.interfaces.empty())
    return {};
  PieceFinder finder(request);
  std::vector<Entity> originals = all_entities();
  std::vector<InterfacePiece> pieces = finder.copy_pieces(ask(finder.questions()));
  gmsh::model::mesh::clear();
  // An entity can be removed only after those that it bounds.
  std::ranges::sort(originals, std::greater());
  occ::remove(originals);
  occ::synchronize();
  return pieces;
}

} // namespace pinncheck::worker
