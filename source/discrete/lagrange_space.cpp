#include "discrete/lagrange_space.h"

#include "discrete/element_points.h"
#include "expression/printer.h"
#include "fem/essential.h"
#include "mesh/cell_shape.h"
#include "numerics/linear_conditions.h"
#include "problem/pointwise.h"
#include "support/containers.h"

#include <fmt/format.h>

#include <numeric>

namespace pinncheck::discrete {
namespace {

using Conditions = LinearConditions<double>;

/// The components that have one element, and so the same nodes. Node k has the DoFs from first_dof + k n on,
/// for their number n.
struct NodeFamily {
  ElementChoice choice;
  std::vector<int> components = {};
  /// For each element, the numbers of its nodes.
  std::vector<std::vector<int>> element_nodes = {};
  int n_nodes = 0;
  int first_dof = 0;
  /// By node: the directions in which its components are held.
  std::map<int, Conditions> held = {};

  [[nodiscard]] int dof(int node, int k) const { return first_dof + node * count(components) + k; }
};

void number_nodes(const ElementMesh& mesh, NodeFamily& family) {
  std::map<PointName, int> numbers;
  for (const Element& element : mesh.elements) {
    std::vector<int>& nodes = family.element_nodes.emplace_back();
    for (const NodeIndex& index : node_indices(element.shape, family.choice.degree)) {
      int number = family.n_nodes;
      if (!family.choice.is_discontinuous)
        number =
            numbers.try_emplace(name_of(mesh, element, index, family.choice.degree), number).first->second;
      nodes.push_back(number);
      family.n_nodes = std::max(family.n_nodes, number + 1);
    }
  }
}

/// Adds the rows of an essential condition's projector at the nodes of one face.
void hold_nodes(const forms::VariationalProblem& problem, const ElementMesh& mesh,
                const BoundaryFace& boundary, const Tape& projector, NodeFamily& family) {
  // Nodes and entries of a projector are of the size 1, so less than this is rounding.
  constexpr double negligible = 1e-9;
  const Element& element = mesh.elements[boundary.face.element];
  const double same_direction = geometry_degree(mesh, element) > 1 ? fem::same_direction_when_curved
                                                                   : fem::same_direction_when_straight;
  const std::vector<Point> positions = node_positions(element.shape, family.choice.degree);
  const Point normal = reference_normal(element.shape, boundary.face);
  std::vector<int> nodes;
  WeightedPoints on_face;
  for (int k = 0; k < count(positions); ++k)
    if (family.choice.degree == 0 ||
        std::abs(dot(normal, positions[k] - boundary.face.corners[0])) < negligible) {
      nodes.push_back(family.element_nodes[boundary.face.element][k]);
      on_face.points.push_back(positions[k]);
      on_face.weights.push_back(1);
    }
  const Table values =
      problem::evaluate_limits(projector, points_on_face(mesh, boundary.face, on_face, boundary.input_face));
  const int n = problem.components();
  for (int q = 0; q < count(nodes); ++q)
    for (const int c : family.components) {
      Conditions::Row row;
      for (const int other : family.components)
        row.direction.push_back(values[c * n + other][q]);
      // A row of a projector has the squared length of its diagonal entry. See fem/essential.cpp for the
      // short ones.
      const double squared_length = values[c * n + c][q];
      if (!(squared_length * n > 0.5))
        continue;
      if (family.choice.degree == 0 || Conditions::inner(row, row) < (1 - negligible) * squared_length)
        throw InputError(
            fmt::format("{}: a condition on {} cannot be imposed at nodes. Give all the fields in it the "
                        "same element, of degree 1 or more, or impose it weakly by terms of the form.",
                        problem.file, component_name(c, problem.fields)));
      Conditions& held = family.held[nodes[q]];
      if (Conditions::length(held.remainder(row)) > same_direction * Conditions::length(row))
        held.add(row);
    }
}

/// Completes the held directions of each node to an orthogonal basis, of which the rest are free.
void add_free_functions(const NodeFamily& family, linear_algebra::LocalEntries& entries,
                        LagrangeSpace& space) {
  const int n = count(family.components);
  std::vector<Conditions::Row> axes(n, {std::vector<double>(n)});
  for (int k = 0; k < n; ++k)
    axes[k].direction[k] = 1;
  for (int node = 0; node < family.n_nodes; ++node) {
    Conditions basis = family.held.contains(node) ? family.held.at(node) : Conditions();
    while (count(basis.rows) < n) {
      const auto axis = std::ranges::max_element(
          axes, {}, [&](const Conditions::Row& row) { return Conditions::length(basis.remainder(row)); });
      basis.add(*axis);
      for (int k = 0; k < n; ++k)
        entries.emplace_back(family.dof(node, k), count(space.component_of_free),
                             basis.rows.back().direction[k]);
      space.component_of_free.push_back(family.components[axis - axes.begin()]);
    }
  }
}

} // namespace

LagrangeSpace make_space(const forms::VariationalProblem& problem, const std::vector<ElementChoice>& choices,
                         int n_refinements) {
  LagrangeSpace space{problem.coarse_mesh, make_element_mesh(problem.coarse_mesh.input, n_refinements)};
  for (int f = 0; f < count(problem.fields); ++f)
    space.choices.insert(space.choices.end(), problem.fields[f].size, choices[f]);
  std::vector<NodeFamily> families;
  const auto family_of = [&](int c) {
    return std::ranges::find(families, space.choices[c], &NodeFamily::choice);
  };
  for (int c = 0; c < count(space.choices); ++c) {
    if (family_of(c) == families.end())
      families.push_back({space.choices[c]});
    family_of(c)->components.push_back(c);
  }

  linear_algebra::LocalEntries entries;
  for (NodeFamily& family : families) {
    number_nodes(space.mesh, family);
    family.first_dof = space.n_dofs;
    space.n_dofs = family.dof(family.n_nodes, 0);
    for (const forms::EssentialCondition& condition : problem.essential_conditions) {
      const Tape projector(condition.projector);
      for (const BoundaryFace& boundary : space.mesh.boundary_faces)
        if (std::ranges::binary_search(condition.input_faces, boundary.input_face))
          hold_nodes(problem, space.mesh, boundary, projector, family);
    }
    add_free_functions(family, entries, space);
  }
  space.free_functions = linear_algebra::matrix_from(space.n_dofs, count(space.component_of_free), entries);

  space.element_dofs.resize(space.mesh.elements.size());
  for (int c = 0; c < count(space.choices); ++c) {
    const NodeFamily& family = *family_of(c);
    const auto k = static_cast<int>(std::ranges::find(family.components, c) - family.components.begin());
    for (int e = 0; e < count(space.element_dofs); ++e)
      for (const int node : family.element_nodes[e])
        space.element_dofs[e].push_back(family.dof(node, k));
  }
  return space;
}

std::pair<int, Point> locate_in_elements(const LagrangeSpace& space, const mesh::Location& location) {
  const Point reference = mesh::reference_point(space.coarse_mesh, location.coarse_cell, location.unit);
  const int element =
      space.mesh.element_at(space.coarse_mesh.cells[location.coarse_cell].input_cell, reference);
  return {element, space.mesh.elements[element].local_of(reference)};
}

fem::FieldFunction as_function(std::shared_ptr<const LagrangeSpace> space,
                               const linear_algebra::LocalVector& free) {
  const linear_algebra::LocalVector dofs = space->free_functions * free;
  return [space = std::move(space), dofs](const mesh::MappedPoints& points, int order) {
    PINNCHECK_ASSERT(order == 0, "only the values of a function of this space are given");
    Jets values = Jets::zero(points.dim, 0, count(space->choices), points.size());
    for (int q = 0; q < points.size(); ++q) {
      const Point unit =
          points.unit_points.empty() ? mesh::grid_point(points.grid, q) : points.unit_points[q];
      const auto [element, local] = locate_in_elements(*space, {points.on.cell.coarse_cell, unit});
      auto dof = space->element_dofs[element].begin();
      for (int c = 0; c < count(space->choices); ++c) {
        const Jets basis =
            shape_functions(space->mesh.elements[element].shape, space->choices[c].degree, {local}, 0);
        for (int k = 0; k < basis.functions(); ++k)
          values.row(c)[q] += dofs[*dof++] * basis.row(k)[0];
      }
    }
    return values;
  };
}

} // namespace pinncheck::discrete
