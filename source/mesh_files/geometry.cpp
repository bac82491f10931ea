#include "mesh_files/geometry.h"

#include "mesh/domain.h"
#include "mesh_files/gmsh_model.h"
#include "support/errors.h"
#include "support/text.h"

#include <fmt/format.h>
#include <gmsh.h>

#include <set>

namespace pinncheck {
namespace {

namespace occ = gmsh::model::occ;
using Kind = Solid::Kind;

/// Lengths this small, in a geometry scaled to about 1, count as zero.
constexpr double tolerance = 1e-7;
constexpr std::array<std::string_view, 6> side_names{"left", "right", "bottom", "top", "back", "front"};

int add_polygon(const std::vector<Point>& points) {
  std::vector<int> corners;
  std::vector<int> lines;
  for (const Point& x : points)
    corners.push_back(occ::addPoint(x[0], x[1], x[2]));
  for (int k = 0; k < count(corners); ++k)
    lines.push_back(occ::addLine(corners[k], corners[(k + 1) % corners.size()]));
  return occ::addPlaneSurface({occ::addCurveLoop(lines)});
}

int add_primitive(const Solid& solid, int dim) {
  const Point& x = solid.points[0];
  if (solid.kind == Kind::ball)
    return dim == 2 ? occ::addDisk(x[0], x[1], 0, solid.radius, solid.radius)
                    : occ::addSphere(x[0], x[1], x[2], solid.radius);
  if (solid.kind == Kind::polygon)
    return add_polygon(solid.points);
  const Point size = solid.points[1] - x;
  if (dim == 1)
    return occ::addLine(occ::addPoint(x[0], 0, 0), occ::addPoint(solid.points[1][0], 0, 0));
  return dim == 2 ? occ::addRectangle(x[0], x[1], 0, size[0], size[1])
                  : occ::addBox(x[0], x[1], x[2], size[0], size[1], size[2]);
}

Point centre_of(int dim, int tag) {
  Point centre;
  std::vector<double> xyz;
  if (dim == 0)
    gmsh::model::getValue(0, tag, {}, xyz);
  else
    occ::getCenterOfMass(dim, tag, centre[0], centre[1], centre[2]);
  std::copy(xyz.begin(), xyz.end(), centre.begin());
  return centre;
}

/// The centre of the circle that a curve runs on; nothing for a straight one.
std::optional<Point> circle_of(int curve) {
  std::vector<double> from;
  std::vector<double> to;
  std::vector<double> x;
  gmsh::model::getParametrizationBounds(1, curve, from, to);
  gmsh::model::getValue(1, curve, {from[0], std::lerp(from[0], to[0], 0.4), std::lerp(from[0], to[0], 0.8)},
                        x);
  const Point origin(x[0], x[1], x[2]);
  const Point a = Point(x[3], x[4], x[5]) - origin;
  const Point b = Point(x[6], x[7], x[8]) - origin;
  const Point normal = cross(a, b);
  if (length(normal) <= tolerance * dot(b, b))
    return std::nullopt;
  return origin + (0.5 / dot(normal, normal)) * cross(dot(a, a) * b - dot(b, b) * a, normal);
}

/// Cuts space along the outlines of all primitives, keeps the fragments of the domain, and meshes them.
class Mesher {
public:
  /// Unless `bends_inside`, circles inside the domain become polygons, and the shapes they bound are no
  /// regions.
  Mesher(const Geometry& geometry, bool bends_inside)
      : geometry_(geometry), dim_(geometry.dim), bends_inside_(bends_inside),
        members_(geometry.solids.size()) {}

  RawMesh run(double fineness) {
    fragment();
    if (members_[geometry_.domain].empty())
      throw InputError(geometry_.source +
                       ": the domain is empty. Check the order of the shapes about '-', and their sizes.");
    find_groups();
    gmsh::vectorpair outside;
    for (const auto& entity : fragments_)
      if (!members_[geometry_.domain].contains(entity.second))
        outside.push_back(entity);
    gmsh::model::removeEntities(outside, true);
    tie_periodic_parts();
    gmsh::option::setNumber("Mesh.MeshSizeMax", domain_size() / fineness / (dim_ == 3 ? 3.5 : 7));
    gmsh::option::setNumber("Mesh.MeshSizeFromPoints", 0);
    gmsh::option::setNumber("Mesh.MeshSizeFromCurvature", fineness * (dim_ == 3 ? 7 : 12));
    gmsh::model::mesh::generate(dim_);
    RawMesh raw = current_gmsh_mesh([&](int dim, int tag) { return groups_[{dim, tag}]; });
    for (const auto& [name, id] : ids_)
      raw.group_names[{dim_, id}] = raw.group_names[{dim_ - 1, id}] = name;
    for (int dim = 1; dim < dim_; ++dim)
      add_rounds(dim, raw);
    snap(raw);
    return raw;
  }

private:
  void fragment() {
    gmsh::vectorpair primitives;
    for (const Solid& solid : geometry_.solids)
      if (!solid.points.empty())
        primitives.emplace_back(dim_, add_primitive(solid, dim_));
    std::vector<gmsh::vectorpair> parts{primitives};
    if (primitives.size() > 1)
      occ::fragment({primitives[0]}, {primitives.begin() + 1, primitives.end()}, fragments_, parts);
    occ::synchronize();
    gmsh::model::getEntities(fragments_, dim_);
    for (int s = 0, primitive = 0; s < count(members_); ++s) {
      const Solid& solid = geometry_.solids[s];
      primitive += solid.points.empty() ? 0 : 1;
      for (const auto& entity : fragments_) {
        const bool a = members_[solid.operands[0]].contains(entity.second);
        const bool b = members_[solid.operands[1]].contains(entity.second);
        if (!solid.points.empty()     ? contains(parts[primitive - 1], entity)
            : solid.kind == Kind::sum ? a || b
                                      : a && b == (solid.kind == Kind::intersection))
          members_[s].insert(entity.second);
      }
    }
  }

  /// The entities that bound a set of fragments.
  [[nodiscard]] std::set<int> outline(const std::set<int>& fragments) const {
    std::set<int> odd;
    for (const int fragment : fragments) {
      gmsh::vectorpair faces;
      gmsh::model::getBoundary({{dim_, fragment}}, faces, false, false);
      for (const auto& face : faces)
        if (!odd.insert(std::abs(face.second)).second)
          odd.erase(std::abs(face.second));
    }
    return odd;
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
    const std::set<int> boundary = outline(members_[geometry_.domain]);
    for (const auto& [name, s] : geometry_.names) {
      for (const int fragment : members_[s])
        if (bends_inside_ || s == geometry_.domain || !is_round(s))
          add_group(name, dim_, fragment);
      for (const int face : outline(members_[s])) {
        if (!boundary.contains(face))
          continue;
        add_group(name, dim_ - 1, face);
        for (int side = 0; side < 2 * dim_ && geometry_.solids[s].kind == Kind::box; ++side)
          if (std::abs(centre_of(dim_ - 1, face)[side / 2] - geometry_.solids[s].points[side % 2][side / 2]) <
              tolerance)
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
      Point shift;
      for (const auto& [entity, groups] : groups_)
        for (int k = 0; k < 2 && entity.first == dim_ - 1; ++k)
          if (ids_.contains(pair[k]) && contains(groups, ids_[pair[k]])) {
            faces[k].push_back(entity.second);
            shift = shift + (2 * k - 1) * centre_of(dim_ - 1, entity.second);
          }
      shift = (1.0 / count(faces[0])) * shift;
      for (const int from : faces[0])
        for (const int to : faces[1])
          if (dim_ > 1 && length(centre_of(dim_ - 1, to) - centre_of(dim_ - 1, from) - shift) < tolerance)
            gmsh::model::mesh::setPeriodic(
                dim_ - 1, {to}, {from},
                {1, 0, 0, shift[0], 0, 1, 0, shift[1], 0, 0, 1, shift[2], 0, 0, 0, 1});
    }
  }

  /// The centre of the ball whose surface an entity lies on, if there is one.
  [[nodiscard]] std::optional<Point> sphere_of(int surface, const std::vector<std::size_t>& nodes,
                                               const RawMesh& raw) const {
    std::string type;
    gmsh::model::getType(2, surface, type);
    for (const Solid& solid : geometry_.solids)
      if (type != "Plane" && solid.kind == Kind::ball &&
          std::all_of(nodes.begin(), nodes.end(), [&](std::size_t node) {
            const auto [x, y, z] = raw.nodes.at(static_cast<long long>(node));
            return std::abs(length(Point(x, y, z) - solid.points[0]) - solid.radius) < 10 * tolerance;
          }))
        return solid.points[0];
    return std::nullopt;
  }

  /// Circles come before spheres: an edge that lies on both follows its circle.
  void add_rounds(int dim, RawMesh& raw) const {
    gmsh::vectorpair entities;
    for (const int face : outline(members_[geometry_.domain]))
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
        raw.rounds.try_emplace(key, *centre);
        for (int k = 0; k < 3 && dim == 2; ++k)
          raw.rounds.try_emplace({key[k / 2], key[1 + (k + 1) / 2]}, *centre);
      }
    }
  }

  /// Nodes on a side of a box get its coordinate exactly, so that `x == 1` holds there.
  void snap(RawMesh& raw) const {
    for (const Solid& solid : geometry_.solids)
      for (int side = 0; side < 2 * dim_ && solid.kind == Kind::box; ++side)
        for (auto& node : raw.nodes)
          if (std::abs(node.second[side / 2] - solid.points[side % 2][side / 2]) < 1e-12)
            node.second[side / 2] = solid.points[side % 2][side / 2];
  }

  const Geometry& geometry_;
  int dim_;
  bool bends_inside_;
  gmsh::vectorpair fragments_;
  /// For each solid, its fragments.
  std::vector<std::set<int>> members_;
  std::map<std::pair<int, int>, std::vector<int>> groups_;
  std::map<std::string, int> ids_;
};

/// A power of two near the geometry's size. Scaling by it rounds nothing.
double unit_of(const Geometry& geometry) {
  double size = 0;
  for (const Solid& solid : geometry.solids)
    for (const Point& x : solid.points)
      size = std::max(size, length(x - solid.points[0]) + 2 * solid.radius);
  return std::exp2(std::round(std::log2(size)));
}

} // namespace

Mesh mesh_geometry(const Geometry& geometry) {
  // The geometry kernel's tolerances are absolute.
  const double unit = unit_of(geometry);
  Geometry scaled = geometry;
  for (Solid& solid : scaled.solids) {
    solid.radius /= unit;
    for (Point& x : solid.points)
      x = (1 / unit) * x;
  }
  const std::string failure = geometry.source + ": the geometry cannot be meshed";
  const std::string mend = "Look for shapes that only touch, and for a polygon that crosses itself.";
  // A cell that is large beside a gap folds when its side is bent, so finer meshes are tried.
  // No mesh helps where a circle inside the domain touches a side, as in a rectangle with a rounded end.
  const std::vector<std::pair<double, bool>> attempts{{1, true},  {1.5, true}, {2.3, true},
                                                      {1, false}, {3.5, true}, {2.3, false}};
  for (const auto& attempt : attempts) {
    RawMesh raw = with_gmsh([&] { return Mesher(scaled, attempt.second).run(attempt.first); }, failure, mend);
    for (auto& node : raw.nodes)
      for (double& coordinate : node.second)
        coordinate *= unit;
    for (auto& round : raw.rounds)
      for (double& coordinate : round.second)
        coordinate *= unit;
    try {
      Mesh mesh = connect(raw, geometry.source);
      if (mesh.dim == geometry.dim && least_evenness(make_domain(mesh)) > (attempt.first < 2 ? 0.03 : 1e-4))
        return mesh;
    } catch (const InputError&) {
      continue;
    }
  }
  throw InputError(failure + ". " + mend);
}

} // namespace pinncheck
