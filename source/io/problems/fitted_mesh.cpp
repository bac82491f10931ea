#include "io/problems/fitted_mesh.h"

#include "expression/steps.h"
#include "io/meshes/box_grid.h"
#include "io/problems/segments.h"
#include "mesh/cell_shape.h"
#include "mesh/curved_faces.h"
#include "mesh/near_coincidence.h"
#include "problem/conditions.h"
#include "problem/initial_conditions.h"
#include "problem/output_steps.h"
#include "problem/typed_form.h"
#include "problem/zero_sets.h"
#include "support/containers.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::io {
namespace {

using Kind = mesh::Interface::Kind;

/// With more interfaces, even the coarsest reference solution would exceed the cap on the number of DoFs.
int max_interfaces(int dim) {
  constexpr std::array by_dimension{5000, 400, 60};
  return by_dimension.at(dim - 1);
}

/// The mesh generator cuts each plane with all that are not parallel to it. More such pairs take it minutes.
constexpr int max_crossings = 4000;
/// Below this, clipping lines to segments gains nothing.
constexpr int few_crossings = 300;

/// About the largest distance between two interfaces within `bounds`; infinite if they are of different
/// kinds, or are different curves.
double distance_between(const mesh::Interface& a, const mesh::Interface& b, const mesh::BoundingBox& bounds) {
  if (a.kind != b.kind || a.axis != b.axis || a.points.size() != b.points.size())
    return HUGE_VAL;
  if (a.kind == Kind::plane) {
    // The distance at the centre, plus what their tilt adds to it at a corner.
    const double sign = std::copysign(1.0, dot(a.normal, b.normal));
    return std::abs(a.level(bounds.centre()).value - sign * b.level(bounds.centre()).value) +
           length(a.normal - sign * b.normal) * bounds.diagonal() / 2;
  }
  // Two components of one zero set lie on each other's level set, so only their points tell them apart.
  // Relative to the bounding box, this is two of the tracer's longest steps.
  constexpr double max_start_distance = 0.01;
  if (!a.points.empty() && length(a.points[0] - b.points[0]) > max_start_distance * bounds.diagonal())
    return HUGE_VAL;
  // A sphere has one radius. For the other kinds the first radius counts twice, which errs on the large side.
  double distance = length(a.point - b.point) + std::abs(a.radii[0] - b.radii[0]);
  if (a.kind != Kind::sphere)
    distance += length(a.radii - b.radii);
  for (const Point& x : a.points)
    distance = std::max(distance, std::abs(b.level(x).distance()));
  return distance;
}

/// Collects the interfaces to be meshed. Those that the geometry kernel could not tell from each other, or
/// from an outline, are merged. An outline is a plane or a sphere that bounds the domain or a region of the
/// unfitted mesh.
class InterfaceList {
public:
  InterfaceList(const Geometry& geometry, const mesh::Mesh& unfitted)
      : unfitted_(unfitted), bounds_(mesh::bounding_box_of(unfitted.nodes)),
        resolution_(geometry_resolution * size_of(geometry)), rounding_(bounds_.rounding()) {
    for (const mesh::Face& face : unfitted.faces) {
      if (!mesh::bounds_a_region(unfitted, face))
        continue;
      const mesh::Interface surface = mesh::surface_of(unfitted, face);
      if (find_near(outlines_, surface, rounding_) == nullptr)
        outlines_.push_back(surface);
    }
  }

  [[nodiscard]] const std::vector<mesh::Interface>& interfaces() const { return interfaces_; }

  /// Adds the surfaces on which a step function may change. For the step of a `where`, `selectable_faces` are
  /// the faces of the unfitted mesh that it chooses from.
  ///
  /// Returns whether the step is sure to be constant on each cell: it changes exactly on the interfaces or
  /// outlines, and marks no sliver that the mesh may lose.
  bool add_step(Expr step, const std::set<int>& selectable_faces = {}) {
    // A circle of n edges reaches beyond its nodes by up to 1 - cos(pi / n) of its radius. That is under 4%
    // for the generator's 12 edges in 2D, and 10% for its 7 in 3D.
    constexpr double padding = 0.1;
    // A piece thinner than the resolution has a vertex within this many times that of another surface: see
    // `nearly_coincide`.
    constexpr double sliver_factor = 3;
    const problem::ZeroSets zero_sets =
        problem::zero_sets_of(step, unfitted_.dim, bounds_.padded(padding), problem::Tracing::on);
    bool is_exact = zero_sets.is_exact;
    for (const mesh::Interface& interface : zero_sets.interfaces) {
      const double displacement = add_interface(snapped_to_faces(interface, selectable_faces));
      if (!(displacement <= rounding_))
        is_exact = false;
    }
    return is_exact && count(interfaces_) <= max_interfaces(unfitted_.dim) &&
           !mesh::nearly_coincide(zero_sets.interfaces, outlines_, unfitted_.dim, bounds_,
                                  {.min = rounding_, .max = sliver_factor * resolution_});
  }

private:
  /// The first of `surfaces` within `tolerance` of `surface`, or null.
  [[nodiscard]] const mesh::Interface* find_near(const std::vector<mesh::Interface>& surfaces,
                                                 const mesh::Interface& surface, double tolerance) const {
    const auto found = std::ranges::find_if(surfaces, [&](const mesh::Interface& other) {
      return distance_between(surface, other, bounds_) <= tolerance;
    });
    return found == surfaces.end() ? nullptr : &*found;
  }

  /// `where = "x > 0.999"` means the side x = 1, with a tolerance for rounding. It does not mean slivers of
  /// the sides next to it too. So an interface that nearly is the surface of one of `faces` is replaced by
  /// that surface.
  [[nodiscard]] mesh::Interface snapped_to_faces(mesh::Interface interface,
                                                 const std::set<int>& faces) const {
    // Relative to the sphere's diameter, or to the domain's smallest width. It is a little over 1e-3, so that
    // 0.999 is included in spite of its rounding.
    constexpr double where_tolerance = 1.001e-3;
    const Point widths = bounds_.upper - bounds_.lower;
    const double min_width = *std::min_element(widths.begin(), widths.begin() + unfitted_.dim);
    for (const int face : faces) {
      const mesh::Interface surface = mesh::surface_of(unfitted_, unfitted_.faces[face]);
      const double width = surface.kind == Kind::sphere ? 2 * surface.radii[0] : min_width;
      if (distance_between(interface, surface, bounds_) <= where_tolerance * width)
        interface = surface;
    }
    return interface;
  }

  /// Whether all of the domain lies on one side of a plane. The nodes show that only if no cell is curved.
  [[nodiscard]] bool misses_domain(const mesh::Interface& plane) const {
    if (mesh::has_curved_cells(unfitted_))
      return false;
    const auto is_above = [&](const Point& node) { return plane.level(node).value > rounding_; };
    const auto is_below = [&](const Point& node) { return plane.level(node).value < -rounding_; };
    return std::ranges::none_of(unfitted_.nodes, is_above) || std::ranges::none_of(unfitted_.nodes, is_below);
  }

  /// Returns how far the surface that the mesh will follow in its place may lie from it; infinity if there is
  /// none.
  double add_interface(mesh::Interface interface) {
    // In units of the resolution. A smaller circle would have edges below the resolution. It usually only
    // guards a division by zero.
    constexpr double min_radius = 10;
    const bool is_traced = !interface.points.empty();
    const bool is_quadric = interface.kind != Kind::plane && !is_traced;
    if (is_quadric && std::ranges::max(interface.radii) < min_radius * resolution_)
      return HUGE_VAL;
    if (const mesh::Interface* known = find_near(interfaces_, interface, resolution_))
      return distance_between(interface, *known, bounds_);
    double displacement = 0;
    if (const mesh::Interface* outline = find_near(outlines_, interface, resolution_)) {
      displacement = distance_between(interface, *outline, bounds_);
      // The mesh follows the whole of a shape's sphere, but a plane goes on beyond the shape's side.
      if (interface.kind == Kind::sphere)
        return displacement;
      interface = *outline;
    }
    if (interface.kind != Kind::plane || !misses_domain(interface))
      interfaces_.push_back(interface);
    return displacement;
  }

  const mesh::Mesh& unfitted_;
  mesh::BoundingBox bounds_;
  /// Two lengths: what the geometry kernel resolves, and what is only rounding.
  double resolution_;
  double rounding_;
  std::vector<mesh::Interface> outlines_;
  std::vector<mesh::Interface> interfaces_;
};

/// Adds the interfaces of the conditions in one [[boundary]] table, and gives the step functions that change
/// on them.
Exprs add_condition_steps(const problem::BoundaryEntry& entry, Scope& scope, InterfaceList& list) {
  const Exprs residuals = problem::expressions_on_faces(entry, scope);
  Exprs steps = steps_in(residuals);
  append(steps, kinks_in(residuals));
  for (const Expr& step : steps)
    list.add_step(step);
  return steps;
}

/// The same for its `where`.
Exprs add_where_steps(const problem::BoundaryEntry& entry, const mesh::Mesh& unfitted, Scope& scope,
                      InterfaceList& list) {
  if (!entry.where)
    return {};
  Exprs steps = steps_in(scope.expression(*entry.where).entries);
  for (const Expr& step : steps)
    list.add_step(step, problem::faces_on(entry, unfitted));
  return steps;
}

/// In 1D: a step at each point load that `scope` has met, and at each point with a condition. With a node
/// there, the solution is smooth on every cell.
Exprs steps_at_points(const problem::ProblemFile& file, Scope& scope) {
  if (scope.vocabulary().variables.space > 1)
    return {};
  Exprs steps;
  for (const DiracFactor& factor : scope.dirac_factors())
    steps.push_back(compare(Op::less, coordinate(0), factor.position));
  for (const problem::PointEntry& entry : file.points)
    if (const Expr at = scope.expression(entry.at).entries[0]; at.is_constant())
      steps.push_back(compare(Op::less, coordinate(0), at));
  return steps;
}

/// Throws an InputError if the periodic parts of `mesh` do not match.
std::vector<Point> periodic_shifts(const problem::ProblemFile& file, mesh::Mesh mesh) {
  problem::add_periods(file, mesh);
  std::vector<Point> shifts;
  for (const mesh::Period& period : mesh.periods)
    shifts.push_back(period.shift);
  return shifts;
}

FittedMesh fall_back_on(mesh::Mesh unfitted, const std::string& reason) {
  unfitted.warnings.push_back(fmt::format(
      "{}: the mesh of this shape does not follow the jumps in the data, since {}. The reference solution "
      "may then converge slowly. To avoid that, give a mesh file whose cells end at the jumps.",
      unfitted.source, reason));
  return {.mesh = unfitted};
}

} // namespace

FittedMesh fit_mesh(const problem::ProblemFile& file, Geometry geometry, const mesh::Mesh& unfitted,
                    Scope& scope, BoundaryFit boundary_fit) {
  const Exprs residuals = problem::expressions_in_cells(file, scope);

  InterfaceList list(geometry, unfitted);
  Exprs equation_steps = steps_in(residuals);
  Exprs followed_steps;
  for (const Expr& step : equation_steps)
    if (list.add_step(step))
      followed_steps.push_back(step);
  for (const Expr& kink : kinks_in(residuals)) {
    list.add_step(kink);
    equation_steps.push_back(kink);
  }
  const Exprs initial = problem::initial_data(file, scope);
  for (const Exprs& steps : {steps_at_points(file, scope), steps_in(initial), kinks_in(initial),
                             problem::steps_between_networks(file, scope)})
    for (const Expr& step : steps) {
      list.add_step(step);
      equation_steps.push_back(step);
    }
  // In 1D a face is a point, so nothing can change inside one.
  Exprs boundary_steps;
  if (unfitted.dim > 1)
    for (const problem::BoundaryEntry& entry : file.boundaries) {
      append(boundary_steps, add_condition_steps(entry, scope, list));
      if (boundary_fit == BoundaryFit::data_and_where)
        append(boundary_steps, add_where_steps(entry, unfitted, scope, list));
    }

  if (list.interfaces().empty())
    return {unfitted, followed_steps};
  if (count(list.interfaces()) > max_interfaces(unfitted.dim))
    return fall_back_on(unfitted,
                        fmt::format("they lie on more than {} surfaces", max_interfaces(unfitted.dim)));

  if (std::optional<mesh::Mesh> grid = box_grid(geometry, unfitted, list.interfaces()))
    return {std::move(*grid), followed_steps};
  std::vector<mesh::Interface> interfaces = list.interfaces();
  if (unfitted.dim == 2 &&
      std::ranges::count(interfaces, Kind::plane, &mesh::Interface::kind) == count(interfaces) &&
      count_crossings(interfaces) > few_crossings) {
    Exprs steps = equation_steps;
    append(steps, boundary_steps);
    interfaces = clipped_to_changes(interfaces, Tape(steps), mesh::bounding_box_of(unfitted.nodes));
  }
  if (count_crossings(interfaces) > max_crossings)
    return fall_back_on(unfitted, "they cross each other too often");
  geometry.jumps = {.interfaces = interfaces,
                    .material = [tape = Tape(equation_steps)](const Point& x) { return values_at(tape, x); },
                    .condition = [tape = Tape(boundary_steps)](const Point& x) { return values_at(tape, x); },
                    .bounding_box = mesh::bounding_box_of(unfitted.nodes),
                    .periods = periodic_shifts(file, unfitted)};
  try {
    FittedMesh fitted{mesh_geometry(geometry), followed_steps};
    // Called for its check: the periodic parts must still match.
    periodic_shifts(file, fitted.mesh);
    return fitted;
  } catch (const InputError&) {
    return fall_back_on(unfitted,
                        "the mesh generator failed on them. That happens where a jump touches a circle or "
                        "another jump without crossing it");
  }
}

} // namespace pinncheck::io
