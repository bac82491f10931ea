#include "io/problems/fitted_mesh.h"

#include "expression/steps.h"
#include "io/problems/geometry_reader.h"
#include "mesh/cell_shape.h"
#include "mesh/near_coincidence.h"
#include "problem/conditions.h"
#include "problem/face_selection.h"
#include "problem/zero_sets.h"
#include "support/containers.h"
#include "support/errors.h"

#include <fmt/format.h>

namespace pinncheck::io {
namespace {

using Kind = mesh::Interface::Kind;

/// `where = "x > 0.999"` means the side x = 1, with room for rounding, and not slivers of the sides next to
/// it. That is assumed up to this fraction of the domain's least width.
constexpr double where_allowance = 1.001e-3;

/// By dimension. With more interfaces, the coarsest reference would pass the cap on the unknowns.
constexpr std::array<int, 3> most_interfaces{5000, 400, 60};

/// Over the extent, how far apart two planes, or two surfaces of one other kind, lie at most.
double gap_between(const mesh::Interface& a, const mesh::Interface& b, const mesh::BoundingBox& extent) {
  if (a.kind != b.kind || a.axis != b.axis || a.points.size() != b.points.size())
    return HUGE_VAL;
  if (a.kind == Kind::plane) {
    const double sign = std::copysign(1.0, dot(a.normal, b.normal));
    return std::abs(a.level(extent.centre()).value - sign * b.level(extent.centre()).value) +
           length(a.normal - sign * b.normal) * extent.diagonal() / 2;
  }
  double gap = length(a.point - b.point) + std::abs(a.radii[0] - b.radii[0]);
  if (a.kind != Kind::sphere)
    gap += length(a.radii - b.radii);
  for (const Point& x : a.points)
    gap = std::max(gap, std::abs(b.level(x).distance()));
  const bool start_apart = !a.points.empty() && length(a.points[0] - b.points[0]) > 0.01 * extent.diagonal();
  return start_apart ? HUGE_VAL : gap;
}

/// The plane or the sphere that a face of a mesh of simplices lies on.
mesh::Interface surface_of(const mesh::Face& face, const mesh::Mesh& mesh) {
  const Point& first = mesh.nodes[face.nodes[0]];
  const mesh::Cell& cell = mesh.cells[face.cells[0]];
  for (const mesh::SphericalManifold& round : cell.spherical_manifolds)
    if (mesh::nodes_at(cell, round.corners) == face.nodes) {
      const Point radii = length(first - round.centre) * Point(1, 1, mesh.dim == 3 ? 1 : 0);
      return {.kind = Kind::sphere,
              .level = mesh::ellipsoid_about(round.centre, radii),
              .point = round.centre,
              .radii = radii};
    }
  const Point along = mesh.dim > 1 ? mesh.nodes[face.nodes[1]] - first : Point(0, 1, 0);
  const Point across = mesh.dim > 2 ? mesh.nodes[face.nodes[2]] - first : Point(0, 0, 1);
  const Point normal = unit(cross(along, across));
  return {.kind = Kind::plane, .level = mesh::plane_through(first, normal), .point = first, .normal = normal};
}

/// Gathers the interfaces of a problem. Those that the geometry kernel could not tell from each other, or
/// from the outline of a shape, become one.
class InterfaceList {
public:
  InterfaceList(const Geometry& geometry, const mesh::Mesh& plain)
      : plain_(plain), extent_(mesh::bounding_box_of(plain.nodes)),
        resolution_(geometry_resolution * size_of(geometry)), rounding_(extent_.rounding()) {
    for (const mesh::Face& face : plain.faces)
      if (face.cells.size() == 1 || plain.cells[face.cells[0]].groups != plain.cells[face.cells[1]].groups)
        add_outline(surface_of(face, plain));
  }

  [[nodiscard]] const std::vector<mesh::Interface>& interfaces() const { return interfaces_; }

  /// True if the step changes exactly on them, or on the outlines, and marks no sliver that the mesh may
  /// lose. A surface near one of the `selectable` faces is taken to mean that face.
  bool add(Expr step, const std::set<int>& selectable = {}) {
    // A circle reaches beyond the nodes on it, by 4% of its radius in 2D and 10% in 3D.
    const problem::ZeroSets sets = problem::zero_sets_of(step, plain_.dim, extent_.padded(0.1));
    bool is_exact = sets.is_exact;
    for (mesh::Interface interface : sets.interfaces) {
      for (const int face : selectable)
        if (const mesh::Interface surface = surface_of(plain_.faces[face], plain_);
            is_allowance(interface, surface))
          interface = surface;
      is_exact = add(interface) <= rounding_ && is_exact;
    }
    // A piece that is thinner than the resolution has a vertex within three times that of another surface.
    return is_exact && count(interfaces_) <= most_interfaces.at(plain_.dim - 1) &&
           !mesh::nearly_coincide(sets.interfaces, outlines_, plain_.dim, extent_,
                                  {rounding_, 3 * resolution_});
  }

private:
  void add_outline(const mesh::Interface& surface) {
    const auto is_it = [&](const mesh::Interface& known) {
      return gap_between(surface, known, extent_) <= rounding_;
    };
    if (std::none_of(outlines_.begin(), outlines_.end(), is_it))
      outlines_.push_back(surface);
  }

  [[nodiscard]] bool is_allowance(const mesh::Interface& test, const mesh::Interface& face) const {
    double width = face.kind == Kind::sphere ? 2 * face.radii[0] : HUGE_VAL;
    for (int axis = 0; axis < plain_.dim && face.kind != Kind::sphere; ++axis)
      width = std::min(width, extent_.upper[axis] - extent_.lower[axis]);
    return gap_between(test, face, extent_) <= where_allowance * width;
  }

  /// Whether all of a domain with flat sides lies on one side of a plane.
  [[nodiscard]] bool misses_domain(const mesh::Interface& plane) const {
    const auto is_round = [](const mesh::Interface& outline) { return outline.kind == Kind::sphere; };
    double least = HUGE_VAL;
    double most = -HUGE_VAL;
    for (const Point& node : plain_.nodes) {
      least = std::min(least, plane.level(node).value);
      most = std::max(most, plane.level(node).value);
    }
    return (least >= -rounding_ || most <= rounding_) &&
           std::none_of(outlines_.begin(), outlines_.end(), is_round);
  }

  /// Gives how far the surface that stands in for it may lie from it.
  double add(mesh::Interface interface) {
    // A smaller circle is a guard against a division by zero, and its edges would be below the resolution.
    const double radius = *std::max_element(interface.radii.begin(), interface.radii.end());
    if (interface.kind != Kind::plane && interface.points.empty() && radius < 10 * resolution_)
      return HUGE_VAL;
    for (const mesh::Interface& known : interfaces_)
      if (const double gap = gap_between(interface, known, extent_); gap <= resolution_)
        return gap;
    double moved = 0;
    for (const mesh::Interface& outline : outlines_)
      if (const double gap = gap_between(interface, outline, extent_); gap <= resolution_) {
        // The mesh follows the whole of a shape's sphere, but a plane goes on beyond the shape's side.
        if (interface.kind == Kind::sphere)
          return gap;
        moved = gap;
        interface = outline;
        break;
      }
    if (interface.kind != Kind::plane || !misses_domain(interface))
      interfaces_.push_back(interface);
    return moved;
  }

  const mesh::Mesh& plain_;
  mesh::BoundingBox extent_;
  double resolution_;
  double rounding_;
  /// The surfaces that bound the domain or a region.
  std::vector<mesh::Interface> outlines_;
  std::vector<mesh::Interface> interfaces_;
};

Exprs residuals_of(const std::vector<SourceText>& sources, Scope& scope) {
  Exprs all;
  for (const SourceText& source : sources)
    append(all, scope.residual(source).entries);
  return all;
}

/// Adds the interfaces of the conditions, and gives the steps that tell those apart.
Exprs add_boundary_steps(const problem::ProblemFile& file, const mesh::Mesh& plain, Scope& scope,
                         bool follows_where, InterfaceList& list) {
  Exprs all;
  for (const problem::BoundaryEntry& entry : file.boundaries) {
    const Exprs conditions = residuals_of(entry.conditions, scope);
    for (const Exprs& steps : {steps_in(conditions), kinks_in(conditions)})
      for (const Expr step : steps) {
        list.add(step);
        all.push_back(step);
      }
    if (!entry.where || !follows_where)
      continue;
    for (const Expr step : steps_in(scope.expression(*entry.where).entries)) {
      list.add(step, problem::faces_on(entry, plain));
      all.push_back(step);
    }
  }
  return all;
}

std::vector<Point> periods_of(const problem::ProblemFile& file, mesh::Mesh mesh) {
  problem::tie_periodic(file, mesh);
  std::vector<Point> shifts;
  for (const mesh::Period& period : mesh.periods)
    shifts.push_back(period.shift);
  return shifts;
}

FittedMesh unfitted(mesh::Mesh plain, const std::string& reason) {
  plain.warnings.push_back(fmt::format(
      "{}: the mesh of this shape does not follow the jumps in the data, since {}.", plain.source, reason));
  return {plain};
}

} // namespace

FittedMesh fit_mesh(const problem::ProblemFile& file, Geometry geometry, const mesh::Mesh& plain,
                    Scope& scope, bool follows_where) {
  std::vector<SourceText> sources;
  for (const problem::NamedText& equation : file.equations)
    sources.push_back(equation.source);
  const Exprs equations = residuals_of(sources, scope);

  InterfaceList list(geometry, plain);
  Exprs materials = steps_in(equations);
  Exprs followed;
  for (const Expr step : materials)
    if (list.add(step))
      followed.push_back(step);
  for (const Expr kink : kinks_in(equations)) {
    list.add(kink);
    materials.push_back(kink);
  }
  const Exprs conditions =
      plain.dim > 1 ? add_boundary_steps(file, plain, scope, follows_where, list) : Exprs{};
  if (list.interfaces().empty())
    return {plain, followed};
  if (const int most = most_interfaces.at(plain.dim - 1); count(list.interfaces()) > most)
    return unfitted(plain, fmt::format("they lie on more than {} surfaces", most));

  geometry.jumps = {list.interfaces(),
                    [tape = Tape(materials)](const Point& x) { return values_at(tape, x); },
                    [tape = Tape(conditions)](const Point& x) { return values_at(tape, x); },
                    mesh::bounding_box_of(plain.nodes), periods_of(file, plain)};
  try {
    FittedMesh fitted{mesh_geometry(geometry), followed};
    // The periodic parts must still match.
    periods_of(file, fitted.mesh);
    return fitted;
  } catch (const InputError&) {
    return unfitted(plain, "the mesh generator failed on them. That happens where a jump touches a circle or "
                           "another jump without crossing it");
  }
}

} // namespace pinncheck::io
