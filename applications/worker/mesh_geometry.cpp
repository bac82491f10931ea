// The worker's half of io::mesh_geometry. It cuts space along the boundaries of all primitives and along the
// jumps, keeps the fragments of the domain, and meshes them with straight cells. All is in the kernel's
// coordinates.

#include "interface_pieces.h"
#include "jobs.h"
#include "thin_shapes.h"

#include "io/meshes/element_codes.h"
#include "mesh/local_face.h"
#include "support/containers.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>
#include <gmsh.h>

namespace pinncheck::worker {
namespace {

using io::kernel_tolerance;
using io::Solid;

/// By the number of a mesh::LocalFace.
constexpr std::array<std::string_view, 6> box_face_names{"left", "right", "bottom", "top", "back", "front"};

/// The default resolution, which is empirical. Refinement comes later, and cannot coarsen, so a finer mesh
/// makes every solve dearer; most of all in 3D. On a coarser one, cells fold more often when they are curved.
struct Resolution {
  /// Along the diagonal of the domain's bounding box.
  double cells_per_diagonal = 0;
  /// Along a full circle.
  double edges_per_turn = 0;
};
constexpr Resolution resolution_below_3d{.cells_per_diagonal = 7, .edges_per_turn = 12};
constexpr Resolution resolution_in_3d{.cells_per_diagonal = 3.5, .edges_per_turn = 7};

/// Where there are more balls than this, their edges decide the size of the mesh, and they get fewer.
constexpr int many_balls = 16;
constexpr double edges_per_turn_of_many = 8;

/// A polynomial follows a general curve closely only along a shorter edge than an exact circle needs. This
/// empirical factor multiplies `edges_per_turn` if there is such a curve.
constexpr double general_curve_refinement = 1.5;

/// A box is thin if cells would be this many times as long as it is thick. A triangle that spans it then has
/// an angle of up to 127 degrees.
constexpr double thin_aspect_ratio = 4;

/// A node lies on its surface within the kernel's tolerance, and that surface on the ball within as much
/// again.
constexpr double sphere_tolerance = 2 * kernel_tolerance;

struct Sphere {
  Point centre;
  double radius = 0;
};

double model_diagonal() {
  Point lower;
  Point upper;
  gmsh::model::getBoundingBox(-1, -1, lower[0], lower[1], lower[2], upper[0], upper[1], upper[2]);
  return length(upper - lower);
}

/// The lowest corner of the bounding box of some faces' centres. It moves as the faces do.
Point anchor_of(const std::vector<Entity>& faces) {
  std::vector<Point> centres;
  for (const Entity& face : faces)
    centres.push_back(centre_of_mass(face));
  return mesh::bounding_box_of(centres).lower;
}

/// Has Gmsh copy the mesh of each face to its shifted copy. Parts that are no shifted copies of each other
/// are left as they are: the library refuses them when it identifies their nodes.
void mesh_alike(const std::vector<Entity>& originals, const std::vector<Entity>& copies) {
  if (originals.empty() || copies.empty())
    return;
  const Point shift = anchor_of(copies) - anchor_of(originals);
  // An affine map, as a matrix of 4 by 4 by rows.
  const std::vector<double> translation{1, 0, 0, shift[0], 0, 1, 0, shift[1], 0, 0, 1, shift[2], 0, 0, 0, 1};
  for (const auto& [dim, original] : originals)
    for (const auto& [copy_dim, copy] : copies)
      if (length(centre_of_mass({dim, copy}) - centre_of_mass({dim, original}) - shift) < kernel_tolerance)
        gmsh::model::mesh::setPeriodic(dim, {copy}, {original}, translation);
}

/// Records that some lines or triangles, given by all their nodes in a row, lie on a circle or sphere. So do
/// the triangles' edges. An earlier record prevails.
void record_centre(const std::vector<std::size_t>& nodes, int dim, const Point& centre, mesh::RawMesh& raw) {
  for (auto first = nodes.begin(); first != nodes.end(); first += dim + 1) {
    std::vector<long long> corners(first, first + dim + 1);
    std::ranges::sort(corners);
    raw.sphere_centres.try_emplace(corners, centre);
    for (int i = 0; i < count(corners); ++i)
      for (int j = i + 1; j < count(corners); ++j)
        raw.sphere_centres.try_emplace({corners[i], corners[j]}, centre);
  }
}

/// The default algorithm works in the plane of a surface's parameters, and leaves angles of 130 degrees on a
/// coarse sphere. Such a triangle folds when it is curved. This one works in space, and stays near 90.
void choose_algorithm_for_spheres() {
  constexpr int mesh_adapt = 1;
  for (const auto& [dim, surface] : all_entities(2)) {
    std::string type;
    gmsh::model::getType(dim, surface, type);
    if (type == "Sphere")
      gmsh::model::mesh::setAlgorithm(dim, surface, mesh_adapt);
  }
}

class Mesher {
public:
  /// `pieces` are in the model already.
  Mesher(const io::MeshingRequest& request, std::vector<InterfacePiece> pieces)
      : geometry_(request.geometry), dim_(geometry_.dim), fineness_(request.fineness),
        curves_interior_(request.curved_faces == io::CurvedFaces::all), coordinates_(geometry_),
        pieces_(std::move(pieces)) {}

  mesh::RawMesh run() {
    cut_into_fragments();
    if (fragments_.of_solid[geometry_.domain].empty())
      throw InputError(
          geometry_.source +
          ": the domain is empty. Check the sizes of the shapes, and their order: a - b removes b from a.");
    add_named_groups();
    mark_fitted_sides();
    remove_outer_fragments();
    if (dim_ > 1)
      for (const auto& [original, copy] : geometry_.periodic)
        mesh_alike(faces_named(original), faces_named(copy));
    set_cell_sizes();
    choose_algorithm_for_spheres();
    gmsh::model::mesh::generate(dim_);

    mesh::RawMesh raw = current_mesh([&](const Entity& entity) { return groups_[entity]; });
    for (const auto& [name, id] : group_ids_) {
      raw.group_names[{dim_, id}] = name;
      raw.group_names[{dim_ - 1, id}] = name;
    }
    // Circles come before spheres: an edge that lies on both follows its circle.
    for (int dim = 1; dim < dim_; ++dim)
      record_circles_or_spheres(dim, raw);
    return raw;
  }

private:
  void cut_into_fragments() {
    std::vector<Entity> cuts;
    for (const InterfacePiece& piece : pieces_)
      cuts.push_back(piece.entity);
    fragments_ = fragment(geometry_, cuts);
    for (int k = 0; k < count(pieces_); ++k)
      if (pieces_[k].interface)
        for (const Entity& entity : fragments_.of_cut[k])
          groups_[entity].push_back(io::interface_group(*pieces_[k].interface));
  }

  void remove_outer_fragments() const {
    const std::set<int>& inside = fragments_.of_solid[geometry_.domain];
    std::vector<Entity> outside = all_entities(dim_);
    std::erase_if(outside, [&](const Entity& entity) { return inside.contains(entity.second); });
    gmsh::model::removeEntities(outside, /*recursive=*/true);
  }

  void add_to_group(const std::string& name, const Entity& entity) {
    const int id = group_ids_.try_emplace(name, count(group_ids_) + 1).first->second;
    groups_[entity].push_back(id);
  }

  /// Each named solid gives a region, and a part for what it has of the domain's boundary.
  void add_named_groups() {
    const std::set<int> domain_boundary = fragments_.boundary_faces(geometry_.domain);
    for (const auto& [name, index] : geometry_.names) {
      const Solid& solid = geometry_.solids[index];
      if (curves_interior_ || index == geometry_.domain || !is_curved(solid))
        for (const int fragment : fragments_.of_solid[index])
          add_to_group(name, {dim_, fragment});
      for (const int face : fragments_.boundary_faces(index)) {
        if (!domain_boundary.contains(face))
          continue;
        add_to_group(name, {dim_ - 1, face});
        if (solid.kind == Solid::Kind::box)
          add_to_box_faces(name, solid, {dim_ - 1, face});
        if (solid.kind == Solid::Kind::cylinder)
          add_to_group(fmt::format("{}.{}", name, cylinder_face_name(solid, face)), {2, face});
      }
    }
  }

  [[nodiscard]] std::string_view cylinder_face_name(const Solid& cylinder, int face) const {
    if (!is_plane(face))
      return "side";
    const Point middle = coordinates_.to_kernel(0.5 * (cylinder.points[0] + cylinder.points[1]));
    return dot(centre_of_mass({2, face}) - middle, cylinder.points[1] - cylinder.points[0]) < 0 ? "bottom"
                                                                                                : "top";
  }

  void mark_fitted_sides() {
    const std::set<int> domain_boundary = fragments_.boundary_faces(geometry_.domain);
    for (int index = 0; index < count(geometry_.solids); ++index) {
      if (!geometry_.solids[index].has_fitted_side())
        continue;
      for (const int face : fragments_.boundary_faces(index))
        if ((dim_ == 2 || !is_plane(face)) && (curves_interior_ || domain_boundary.contains(face)))
          groups_[{dim_ - 1, face}].push_back(io::interface_group(count(geometry_.jumps.interfaces) + index));
    }
  }

  /// Puts a piece of the boundary of a box into a group such as "NAME.left".
  void add_to_box_faces(const std::string& name, const Solid& box, const Entity& piece) {
    const Point centre = centre_of_mass(piece);
    for (const mesh::LocalFace face : mesh::local_faces(dim_)) {
      const Point corner = coordinates_.to_kernel(box.points[face.coordinate()]);
      if (std::abs(centre[face.axis()] - corner[face.axis()]) < kernel_tolerance)
        add_to_group(fmt::format("{}.{}", name, box_face_names.at(face.number)), piece);
    }
  }

  [[nodiscard]] bool is_curved(const Solid& solid) const {
    if (solid.is_primitive())
      return solid.kind == Solid::Kind::ball || solid.has_fitted_side();
    return std::ranges::any_of(solid.operands,
                               [&](int operand) { return is_curved(geometry_.solids[operand]); });
  }

  [[nodiscard]] std::vector<Entity> faces_named(const std::string& name) const {
    if (!group_ids_.contains(name))
      return {};
    std::vector<Entity> faces;
    for (const auto& [entity, groups] : groups_)
      if (entity.first == dim_ - 1 && contains(groups, group_ids_.at(name)))
        faces.push_back(entity);
    return faces;
  }

  void set_cell_sizes() const {
    Resolution resolution = dim_ == 3 ? resolution_in_3d : resolution_below_3d;
    if (std::ranges::count(geometry_.solids, Solid::Kind::ball, &Solid::kind) > many_balls)
      resolution.edges_per_turn = std::min(resolution.edges_per_turn, edges_per_turn_of_many);
    if (has_general_curve())
      resolution.edges_per_turn *= general_curve_refinement;
    const double cell_size = model_diagonal() / fineness_ / resolution.cells_per_diagonal;
    const double edges_per_turn = fineness_ * resolution.edges_per_turn;
    gmsh::option::setNumber("Mesh.MeshSizeMax", cell_size);
    gmsh::option::setNumber("Mesh.MeshSizeFromPoints", 0);
    gmsh::option::setNumber("Mesh.MeshSizeFromCurvature", edges_per_turn);
    if (is_one_thin_box(cell_size))
      use_structured_grid(cell_size);
    if (dim_ == 2) {
      align_thin_rings(cell_size, edges_per_turn);
      grade_away_from_short_sides(cell_size);
    }
  }

  /// Whether faces of the mesh must follow an interface that is neither a plane nor a sphere.
  [[nodiscard]] bool has_general_curve() const {
    if (std::ranges::any_of(geometry_.solids, &Solid::has_fitted_side))
      return true;
    return std::ranges::any_of(pieces_, [&](const InterfacePiece& piece) {
      const bool is_face = piece.entity.first == dim_ - 1;
      return is_face && piece.interface && !geometry_.jumps.interfaces[*piece.interface].is_exact();
    });
  }

  [[nodiscard]] bool is_one_thin_box(double cell_size) const {
    const Solid& solid = geometry_.solids[0];
    const bool is_one_box = geometry_.solids.size() == 1 && solid.kind == Solid::Kind::box;
    if (dim_ == 1 || !is_one_box || !pieces_.empty() || !geometry_.periodic.empty())
      return false;
    const Point widths = coordinates_.to_kernel(solid.points[1]) - coordinates_.to_kernel(solid.points[0]);
    const double thickness = *std::min_element(widths.begin(), widths.begin() + dim_);
    return thin_aspect_ratio * thickness < cell_size;
  }

  /// Of the balls and the spherical interfaces.
  [[nodiscard]] std::vector<Sphere> all_spheres() const {
    std::vector<Sphere> spheres;
    for (const Solid& solid : geometry_.solids)
      if (solid.kind == Solid::Kind::ball)
        spheres.push_back({coordinates_.to_kernel(solid.points[0]), solid.radius / coordinates_.scale()});
    for (const mesh::Interface& interface : geometry_.jumps.interfaces)
      if (interface.kind == mesh::Interface::Kind::sphere)
        spheres.push_back(
            {coordinates_.to_kernel(interface.point), interface.radii[0] / coordinates_.scale()});
    return spheres;
  }

  /// The centre of the sphere that a surface with these `nodes` lies on, if there is one.
  [[nodiscard]] std::optional<Point> sphere_centre(int surface, const std::vector<std::size_t>& nodes,
                                                   const mesh::RawMesh& raw) const {
    // A flat disk may have all its nodes on the sphere that cut it out.
    if (is_plane(surface))
      return std::nullopt;
    // So may a shallow cap, if they are all on its rim. The middle of its parameters tells the spheres apart.
    std::vector<double> lower;
    std::vector<double> upper;
    gmsh::model::getParametrizationBounds(2, surface, lower, upper);
    std::vector<double> middle;
    gmsh::model::getValue(2, surface, {(lower[0] + upper[0]) / 2, (lower[1] + upper[1]) / 2}, middle);
    std::vector<Point> points{{middle[0], middle[1], middle[2]}};
    for (const std::size_t node : nodes) {
      const auto [x, y, z] = raw.nodes.at(static_cast<long long>(node));
      points.emplace_back(x, y, z);
    }
    for (const Sphere& sphere : all_spheres()) {
      const auto is_on_sphere = [&](const Point& x) {
        return std::abs(length(x - sphere.centre) - sphere.radius) < sphere_tolerance;
      };
      if (std::ranges::all_of(points, is_on_sphere))
        return sphere.centre;
    }
    return std::nullopt;
  }

  /// The curves or the surfaces whose elements may be curved.
  [[nodiscard]] std::vector<Entity> curvable_entities(int dim) const {
    if (curves_interior_)
      return all_entities(dim);
    std::vector<Entity> faces;
    for (const int face : fragments_.boundary_faces(geometry_.domain))
      faces.emplace_back(dim_ - 1, face);
    if (dim == dim_ - 1)
      return faces;
    std::vector<Entity> edges;
    gmsh::model::getBoundary(faces, edges, /*combined=*/false, /*oriented=*/false);
    return edges;
  }

  /// Fills `raw.sphere_centres`, from the curves if `dim` is 1 and from the surfaces if it is 2.
  void record_circles_or_spheres(int dim, mesh::RawMesh& raw) const {
    const int element_type = dim == 1 ? io::gmsh_code::line : io::gmsh_code::triangle;
    for (const auto& [entity_dim, tag] : curvable_entities(dim)) {
      std::vector<std::size_t> numbers;
      std::vector<std::size_t> nodes;
      gmsh::model::mesh::getElementsByType(element_type, numbers, nodes, tag);
      if (nodes.empty())
        continue;
      const std::optional<Point> centre = dim == 1 ? circle_centre(tag) : sphere_centre(tag, nodes, raw);
      if (centre)
        record_centre(nodes, dim, *centre, raw);
    }
  }

  const io::Geometry& geometry_;
  int dim_;
  double fineness_;
  bool curves_interior_;
  io::CadCoordinates coordinates_;
  std::vector<InterfacePiece> pieces_;
  Fragments fragments_;
  /// For each entity, the ids of its groups.
  std::map<Entity, std::vector<int>> groups_;
  /// By name. A region and a part of one name have one id.
  std::map<std::string, int> group_ids_;
};

} // namespace

void mesh_geometry(Channel& channel) {
  const auto request = channel.receive<io::MeshingRequest>();
  const auto ask = [&](const io::JumpQuestions& questions) {
    reply(channel, questions);
    return channel.receive<io::JumpAnswers>();
  };
  start_gmsh();
  reply(channel, Mesher(request, add_interface_pieces(request, ask)).run());
}

} // namespace pinncheck::worker
