#include "io/meshes/geometry.h"

#include "io/meshes/gmsh_model.h"
#include "io/meshes/interface_pieces.h"
#include "mesh/coarse_mesh.h"
#include "mesh/curved_faces.h"
#include "mesh/rings.h"
#include "support/containers.h"
#include "support/errors.h"

#include <fmt/format.h>
#include <gmsh.h>

#include <numbers>
#include <set>

namespace pinncheck::io {
namespace {

using Kind = Solid::Kind;

constexpr std::array<std::string_view, 6> side_names{"left", "right", "bottom", "top", "back", "front"};

/// The centre of the circle that a curve runs on; nothing for a straight one, or for any other.
std::optional<Point> circle_of(int curve) {
  const std::vector<Point> x = points_along(curve, {0, 0.4, 0.8, 0.2, 0.6});
  const Point a = x[1] - x[0];
  const Point b = x[2] - x[0];
  const Point normal = cross(a, b);
  if (length(normal) <= kernel_tolerance * dot(b, b))
    return std::nullopt;
  const Point centre = x[0] + (0.5 / dot(normal, normal)) * cross(dot(a, a) * b - dot(b, b) * a, normal);
  const auto is_on_it = [&](const Point& y) {
    return std::abs(length(y - centre) - length(x[0] - centre)) <= kernel_tolerance * length(b);
  };
  return is_on_it(x[3]) && is_on_it(x[4]) ? std::optional(centre) : std::nullopt;
}

/// The two arcs of a thin ring get equally many edges, so that their nodes face each other.
void align_thin_rings(double cell_size, double edges_per_turn) {
  struct Arc {
    int curve = 0;
    Point centre;
    double radius = 0;
  };
  gmsh::vectorpair curves;
  gmsh::model::getEntities(curves, 1);
  std::vector<Arc> arcs;
  for (const auto& [dim, curve] : curves)
    if (const std::optional<Point> centre = circle_of(curve))
      arcs.push_back({curve, *centre, length(points_along(curve, {0})[0] - *centre)});
  for (const Arc& arc : arcs) {
    double outer_radius = 0;
    for (const Arc& other : arcs) {
      const double gap = std::abs(other.radius - arc.radius);
      if (length(other.centre - arc.centre) < kernel_tolerance && gap > kernel_tolerance &&
          gap < mesh::thin_ring * arc.radius)
        outer_radius = std::max({outer_radius, arc.radius, other.radius});
    }
    if (outer_radius == 0)
      continue;
    double arc_length = 0;
    gmsh::model::occ::getMass(1, arc.curve, arc_length);
    // A spiral edge keeps within a thinner ring if it is shorter.
    const double per_radian = std::max(2 * edges_per_turn / (2 * std::numbers::pi), outer_radius / cell_size);
    // Rounding must not part two arcs whose count is a whole number.
    const int edges = static_cast<int>(std::ceil(0.999 * per_radian * arc_length / arc.radius));
    gmsh::model::mesh::setTransfiniteCurve(arc.curve, edges + 1);
  }
}

/// The group that marks the elements on an interface. It is negative, and so no shape's. It is its own
/// inverse.
int interface_group(int interface) {
  return -1 - interface;
}

/// Cuts space along the outlines of all primitives and the jumps, keeps the fragments of the domain, and
/// meshes them. The mesh is in the kernel's coordinates.
class Mesher {
public:
  /// Unless `bends_inside`, circles inside the domain become polygons, and the shapes they bound are no
  /// regions.
  Mesher(const Geometry& geometry, bool bends_inside)
      : geometry_(geometry), dim_(geometry.dim), bends_inside_(bends_inside), coordinates_(geometry) {}

  mesh::RawMesh run(double fineness) {
    cut();
    const std::set<int>& inside = fragments_.of_solid[geometry_.domain];
    if (inside.empty())
      throw InputError(geometry_.source +
                       ": the domain is empty. Check the order of the shapes about '-', and their sizes.");
    find_groups();
    gmsh::vectorpair outside;
    gmsh::model::getEntities(outside, dim_);
    std::erase_if(outside, [&](const Entity& entity) { return inside.contains(entity.second); });
    gmsh::model::removeEntities(outside, true);
    tie_periodic_parts();
    const double cell_size = domain_size() / fineness / (dim_ == 3 ? 3.5 : 7);
    gmsh::option::setNumber("Mesh.MeshSizeMax", cell_size);
    if (is_thin_box(cell_size))
      lay_grid(cell_size);
    if (dim_ == 2)
      align_thin_rings(cell_size, fineness * edges_per_turn());
    gmsh::option::setNumber("Mesh.MeshSizeFromPoints", 0);
    gmsh::option::setNumber("Mesh.MeshSizeFromCurvature", fineness * edges_per_turn());
    gmsh::model::mesh::generate(dim_);
    mesh::RawMesh raw = current_gmsh_mesh([&](int dim, int tag) { return groups_[{dim, tag}]; });
    for (const auto& [name, id] : ids_)
      raw.group_names[{dim_, id}] = raw.group_names[{dim_ - 1, id}] = name;
    for (int dim = 1; dim < dim_; ++dim)
      add_rounds(dim, raw);
    return raw;
  }

private:
  void cut() {
    pieces_ = add_interface_pieces(geometry_);
    std::vector<Entity> cuts;
    for (const InterfacePiece& piece : pieces_)
      cuts.push_back(piece.entity);
    fragments_ = fragment(geometry_, cuts);
    for (int k = 0; k < count(pieces_); ++k)
      for (const Entity& entity : fragments_.of_cut[k])
        if (pieces_[k].interface >= 0)
          groups_[entity].push_back(interface_group(pieces_[k].interface));
  }

  /// Whether the domain is one uncut box that is far thinner than a cell is long.
  [[nodiscard]] bool is_thin_box(double cell_size) const {
    constexpr double flat_aspect = 4;
    const Solid& solid = geometry_.solids[0];
    if (dim_ == 1 || geometry_.solids.size() > 1 || solid.kind != Kind::box || !pieces_.empty() ||
        !geometry_.periodic.empty())
      return false;
    const Point sides = coordinates_.to_kernel(solid.points[1]) - coordinates_.to_kernel(solid.points[0]);
    return flat_aspect * *std::min_element(sides.begin(), sides.begin() + dim_) < cell_size;
  }

  /// Flat simplices have angles near 180 degrees, at which elements converge badly. Flat boxes have none.
  static void lay_grid(double cell_size) {
    gmsh::vectorpair entities;
    gmsh::model::getEntities(entities);
    for (const auto& [dim, tag] : entities) {
      if (dim == 1) {
        const std::vector<Point> ends = points_along(tag, {0, 1});
        const int cells = static_cast<int>(std::ceil(length(ends[1] - ends[0]) / cell_size));
        gmsh::model::mesh::setTransfiniteCurve(tag, cells + 1);
      } else if (dim == 2) {
        gmsh::model::mesh::setTransfiniteSurface(tag);
        gmsh::model::mesh::setRecombine(2, tag);
      } else if (dim == 3) {
        gmsh::model::mesh::setTransfiniteVolume(tag);
      }
    }
  }

  /// A polynomial follows a curve closely only along a shorter edge than an exact circle needs.
  [[nodiscard]] double edges_per_turn() const {
    const auto is_approximated = [&](const InterfacePiece& piece) {
      return piece.interface >= 0 && piece.entity.first == dim_ - 1 &&
             !geometry_.jumps.interfaces[piece.interface].is_exact();
    };
    const double usual = dim_ == 3 ? 7 : 12;
    return std::any_of(pieces_.begin(), pieces_.end(), is_approximated) ? 1.5 * usual : usual;
  }

  void add_group(const std::string& name, int dim, int tag) {
    groups_[{dim, tag}].push_back(ids_.try_emplace(name, count(ids_) + 1).first->second);
  }

  [[nodiscard]] bool is_round(int s) const {
    const Solid& solid = geometry_.solids[s];
    return solid.points.empty() ? is_round(solid.operands[0]) || is_round(solid.operands[1])
                                : solid.kind == Kind::ball;
  }

  void find_groups() {
    const std::set<int> boundary = fragments_.outline(geometry_.domain);
    for (const auto& [name, s] : geometry_.names) {
      for (const int fragment : fragments_.of_solid[s])
        if (bends_inside_ || s == geometry_.domain || !is_round(s))
          add_group(name, dim_, fragment);
      for (const int face : fragments_.outline(s)) {
        if (!boundary.contains(face))
          continue;
        add_group(name, dim_ - 1, face);
        for (int side = 0; side < 2 * dim_ && geometry_.solids[s].kind == Kind::box; ++side)
          if (std::abs(centre_of({dim_ - 1, face})[side / 2] -
                       coordinates_.to_kernel(geometry_.solids[s].points[side % 2])[side / 2]) <
              kernel_tolerance)
            add_group(fmt::format("{}.{}", name, side_names.at(side)), dim_ - 1, face);
      }
    }
  }

  [[nodiscard]] static double domain_size() {
    Point lower;
    Point upper;
    gmsh::model::getBoundingBox(-1, -1, lower[0], lower[1], lower[2], upper[0], upper[1], upper[2]);
    return length(upper - lower);
  }

  /// Parts that are no shifted copies are left as they are, and refused when the mesh is tied.
  void tie_periodic_parts() {
    for (const auto& pair : geometry_.periodic) {
      std::array<std::vector<int>, 2> faces;
      std::array<Point, 2> lowest{Point(HUGE_VAL, HUGE_VAL, HUGE_VAL), Point(HUGE_VAL, HUGE_VAL, HUGE_VAL)};
      for (const auto& [entity, groups] : groups_)
        for (int k = 0; k < 2 && entity.first == dim_ - 1; ++k)
          if (ids_.contains(pair[k]) && contains(groups, ids_[pair[k]])) {
            faces[k].push_back(entity.second);
            lowest[k] = mesh::bounding_box_of({lowest[k], centre_of(entity)}).lower;
          }
      const Point shift = lowest[1] - lowest[0];
      for (const int from : faces[0])
        for (const int to : faces[1])
          if (dim_ > 1 &&
              length(centre_of({dim_ - 1, to}) - centre_of({dim_ - 1, from}) - shift) < kernel_tolerance)
            gmsh::model::mesh::setPeriodic(
                dim_ - 1, {to}, {from},
                {1, 0, 0, shift[0], 0, 1, 0, shift[1], 0, 0, 1, shift[2], 0, 0, 0, 1});
    }
  }

  /// The centre of the ball or the spherical interface that a surface lies on, if there is one.
  [[nodiscard]] std::optional<Point> sphere_of(int surface, const std::vector<std::size_t>& nodes,
                                               const mesh::RawMesh& raw) const {
    std::string type;
    gmsh::model::getType(2, surface, type);
    if (type == "Plane")
      return std::nullopt;
    std::vector<std::pair<Point, double>> spheres;
    for (const Solid& solid : geometry_.solids)
      if (solid.kind == Kind::ball)
        spheres.emplace_back(coordinates_.to_kernel(solid.points[0]), solid.radius / coordinates_.unit());
    for (const mesh::Interface& interface : geometry_.jumps.interfaces)
      if (interface.kind == mesh::Interface::Kind::sphere)
        spheres.emplace_back(coordinates_.to_kernel(interface.point),
                             interface.radii[0] / coordinates_.unit());
    for (const auto& sphere : spheres) {
      const auto is_on_it = [&](std::size_t node) {
        const auto [x, y, z] = raw.nodes.at(static_cast<long long>(node));
        return std::abs(length(Point(x, y, z) - sphere.first) - sphere.second) < 2 * kernel_tolerance;
      };
      if (std::all_of(nodes.begin(), nodes.end(), is_on_it))
        return sphere.first;
    }
    return std::nullopt;
  }

  /// Circles come before spheres: an edge that lies on both follows its circle.
  void add_rounds(int dim, mesh::RawMesh& raw) const {
    gmsh::vectorpair entities;
    for (const int face : fragments_.outline(geometry_.domain))
      entities.emplace_back(dim_ - 1, face);
    if (bends_inside_)
      gmsh::model::getEntities(entities, dim);
    else if (dim < dim_ - 1)
      gmsh::model::getBoundary(gmsh::vectorpair(entities), entities, false, false);
    for (const auto& entity : entities) {
      std::vector<std::size_t> numbers;
      std::vector<std::size_t> nodes;
      gmsh::model::mesh::getElementsByType(dim, numbers, nodes, entity.second);
      const auto centre = nodes.empty() ? std::nullopt
                          : dim == 1    ? circle_of(entity.second)
                                        : sphere_of(entity.second, nodes, raw);
      for (auto first = nodes.begin(); centre && first != nodes.end(); first += dim + 1) {
        std::vector<long long> key(first, first + dim + 1);
        std::sort(key.begin(), key.end());
        raw.sphere_centres.try_emplace(key, *centre);
        for (int k = 0; k < 3 && dim == 2; ++k)
          raw.sphere_centres.try_emplace({key[k / 2], key[1 + (k + 1) / 2]}, *centre);
      }
    }
  }

  const Geometry& geometry_;
  int dim_;
  bool bends_inside_;
  CadCoordinates coordinates_;
  std::vector<InterfacePiece> pieces_;
  Fragments fragments_;
  std::map<Entity, std::vector<int>> groups_;
  std::map<std::string, int> ids_;
};

void move_to_space(mesh::RawMesh& raw, const CadCoordinates& coordinates) {
  for (auto& [number, x] : raw.nodes)
    x = coordinates.to_space({x[0], x[1], x[2]});
  for (auto& [nodes, centre] : raw.sphere_centres)
    centre = coordinates.to_space({centre[0], centre[1], centre[2]});
}

/// Connects a mesh, and bends it to the curved interfaces. Nothing if it is too coarse for them.
std::optional<mesh::Mesh> connect_and_bend(mesh::RawMesh raw, const Geometry& geometry) {
  std::vector<std::pair<int, std::vector<long long>>> marked;
  for (mesh::Element& element : raw.elements) {
    for (const int group : element.groups)
      if (group < 0)
        marked.emplace_back(interface_group(group), element.nodes);
    std::erase_if(element.groups, [](int group) { return group < 0; });
  }
  mesh::Mesh mesh = mesh::connect(raw, geometry.source);
  std::map<std::array<double, 3>, int> indices;
  for (int node = 0; node < count(mesh.nodes); ++node)
    indices[mesh.nodes[node]] = node;
  std::vector<mesh::Facet> facets;
  for (const auto& [interface, numbers] : marked) {
    mesh::Facet& facet = facets.emplace_back(mesh::Facet{interface, {}});
    for (const long long number : numbers) {
      const auto found = indices.find(raw.nodes.at(number));
      if (found == indices.end())
        return std::nullopt;
      facet.nodes.push_back(found->second);
    }
    std::sort(facet.nodes.begin(), facet.nodes.end());
  }
  if (mesh.dim != geometry.dim || !mesh::bend_to_interfaces(mesh, facets, geometry.jumps.interfaces))
    return std::nullopt;
  mesh::bend_within_rings(mesh, facets);
  return mesh;
}

} // namespace

double size_of(const Geometry& geometry) {
  double size = 0;
  for (const Solid& solid : geometry.solids)
    for (const Point& x : solid.points)
      size = std::max(size, length(x - solid.points[0]) + 2 * solid.radius);
  return std::exp2(std::round(std::log2(size)));
}

mesh::Mesh mesh_geometry(const Geometry& geometry) {
  const std::string failure = geometry.source + ": the geometry cannot be meshed";
  const std::string mend = "Look for shapes that only touch, and for a polygon that crosses itself.";
  // A cell that is large beside a gap folds when its side is bent, so finer meshes are tried.
  // No mesh helps where a circle inside the domain touches a side, as in a rectangle with a rounded end.
  const std::vector<std::pair<double, bool>> attempts{{1, true},  {1.5, true}, {2.3, true},
                                                      {1, false}, {3.5, true}, {2.3, false}};
  for (const auto& attempt : attempts) {
    mesh::RawMesh raw =
        with_gmsh([&] { return Mesher(geometry, attempt.second).run(attempt.first); }, failure, mend);
    move_to_space(raw, CadCoordinates(geometry));
    try {
      const std::optional<mesh::Mesh> mesh = connect_and_bend(std::move(raw), geometry);
      if (mesh &&
          mesh::least_jacobian_ratio(mesh::make_coarse_mesh(*mesh)) > (attempt.first < 2 ? 0.03 : 1e-4))
        return *mesh;
    } catch (const InputError&) {
      continue;
    }
  }
  throw InputError(failure + ". " + mend);
}

} // namespace pinncheck::io
