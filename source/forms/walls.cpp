#include "forms/walls.h"

#include "expression/calculus.h"
#include "expression/printer.h"
#include "forms/point_constraints.h"
#include "problem/face_selection.h"
#include "support/containers.h"

#include <boost/pending/disjoint_sets.hpp>
#include <fmt/format.h>

namespace pinncheck::forms {
namespace {

/// Faces of the input mesh, in rising order.
using Wall = std::vector<int>;

const HigherOrderConditions& conditions_on(const Boundary& boundary, int face, int component) {
  return *std::ranges::find(boundary.condition_sets[boundary.set_of_face[face]].higher_order, component,
                            &HigherOrderConditions::component);
}

/// Those with a value too.
Wall held_faces(const Boundary& boundary, int component) {
  Wall faces;
  for (int face = 0; face < count(boundary.set_of_face); ++face)
    if (boundary.set_of_face[face] >= 0 && conditions_on(boundary, face, component).is_held())
      faces.push_back(face);
  return faces;
}

/// The walls of a component that adjoin no face with a value.
std::vector<Wall> loose_walls(const Formulation& formulation, int component) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const auto end_of = [&](int face, int end) {
    return coarse_mesh.periodic_ids[coarse_mesh.input.faces[face].nodes[end]];
  };
  // One more vertex stands for all that have a value.
  const int ground = count(coarse_mesh.vertices);
  boost::disjoint_sets_with_storage<> joined(ground + 1);
  const Wall faces = held_faces(formulation.boundary, component);
  for (const int face : faces) {
    joined.union_set(end_of(face, 0), end_of(face, 1));
    if (conditions_on(formulation.boundary, face, component).has_value)
      joined.union_set(end_of(face, 0), ground);
  }
  std::map<std::size_t, Wall> by_root;
  for (const int face : faces)
    by_root[joined.find_set(end_of(face, 0))].push_back(face);
  by_root.erase(joined.find_set(ground));
  std::vector<Wall> walls;
  for (const auto& [root, wall] : by_root)
    walls.push_back(wall);
  return walls;
}

bool lies_on(const Wall& wall, const Point& x, const mesh::CoarseMesh& coarse_mesh) {
  const mesh::Mesh& input = coarse_mesh.input;
  // A point of a curved wall is typed with few digits. One that misses it by this much holds it as well.
  constexpr double relative_tolerance = 1e-4;
  const double tolerance = relative_tolerance * mesh::diameter(input);
  // The cell that holds a node need not have a face on the boundary.
  for (const int face : wall)
    for (const int node : input.faces[face].nodes)
      if (length(input.nodes[node] - x) <= tolerance)
        return true;
  const mesh::Location location = mesh::locate(coarse_mesh, {x})[0].value();
  for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh, mesh::Subcell{location.coarse_cell})) {
    Point unit = location.unit;
    unit[face.face.axis()] = face.face.coordinate();
    if (contains(wall, mesh::input_face_of(coarse_mesh, face)) &&
        length(mesh::mapped_point(coarse_mesh, face, unit).x[0] - x) <= tolerance)
      return true;
  }
  return false;
}

/// The first condition that gives the component's value at a point of the wall.
std::optional<PointConstraint> typed_anchor(const Formulation& formulation, int component, const Wall& wall) {
  for (const problem::PointCondition& point : formulation.problem.conditions.at_points)
    for (const Expr& residual : point.condition.residual)
      if (!point.condition.is_check && is_affine(residual) &&
          symbols_of({residual}, Symbol::Kind::field) ==
              std::vector{Symbol{Symbol::Kind::field, component}} &&
          lies_on(wall, point.at, formulation.coarse_mesh()))
        return PointConstraint{PointConstraint::Use::anchor, point.at, residual, component,
                               point.condition.source};
  return std::nullopt;
}

} // namespace

std::set<int> components_with_walls(const Formulation& formulation) {
  std::set<int> components;
  for (const BoundaryConditions& set : formulation.boundary.condition_sets)
    for (const HigherOrderConditions& given : set.higher_order)
      if (given.tangential_derivative)
        components.insert(given.component);
  return components;
}

bool is_held_at(const Formulation& formulation, int component, const Point& x) {
  return lies_on(held_faces(formulation.boundary, component), x, formulation.coarse_mesh());
}

std::optional<std::string> anchor_walls(Formulation& formulation) {
  const mesh::Mesh& input = formulation.coarse_mesh().input;
  for (const int c : components_with_walls(formulation)) {
    const std::vector<Wall> walls = loose_walls(formulation, c);
    for (const Wall& wall : walls) {
      if (const std::optional<PointConstraint> anchor = typed_anchor(formulation, c, wall)) {
        formulation.point_constraints.push_back(*anchor);
        std::erase(formulation.constant_null_space, c);
      } else if (walls.size() == 1 && contains(formulation.constant_null_space, c)) {
        const Point& node = input.nodes[input.faces[wall[0]].nodes[0]];
        formulation.point_constraints.push_back({PointConstraint::Use::anchor, node, field(c), c, {}});
      } else {
        return fmt::format("{0}: the solution is not unique. On {1}, the conditions give only derivatives of "
                           "{2}, which leave a constant in it open, and each choice gives another solution. "
                           "For a stream function, it sets the flow between two walls. Give the value of {2} "
                           "there, or in a [[point]] table at one point of each wall, such as {3}.",
                           formulation.problem.file.path.string(), problem::describe_faces(wall, input),
                           component_name(c, formulation.fields()),
                           describe(input.nodes[input.faces[wall[0]].nodes[0]], 2));
      }
    }
  }
  return std::nullopt;
}

// The weight is the same all along the wall, so the values there are the projection of the data in the H1
// seminorm. That is exact at the vertices. Data that no single-valued function has leave an even misfit.
Expr wall_integrand(const Formulation& formulation, const HigherOrderConditions& given) {
  const int c = given.component;
  const Expr test_derivative = dot(plane_tangent(), {test_function(c, {0}), test_function(c, {1})});
  return support_stiffness(formulation, c) * mesh::diameter(formulation.coarse_mesh().input) *
         given.tangential_misfit() * test_derivative;
}

} // namespace pinncheck::forms
