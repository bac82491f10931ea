#pragma once

// A finite element space of exactly the user's choice: Lagrange elements of some degree for each field,
// continuous or not, on an element mesh. One rank holds all of it.

#include "discrete/element_mesh.h"
#include "fem/piecewise.h"
#include "forms/variational_problem.h"
#include "linear_algebra/local_matrix.h"

namespace pinncheck::discrete {

struct ElementChoice {
  int degree = 1;
  bool is_discontinuous = false;

  bool operator==(const ElementChoice&) const = default;
};

struct LagrangeSpace {
  /// It must outlive this object.
  const mesh::CoarseMesh& coarse_mesh;
  ElementMesh mesh;
  /// For each component.
  std::vector<ElementChoice> choices = {};
  /// For each element: its DoFs, component by component, in the order of `node_indices`.
  std::vector<std::vector<int>> element_dofs = {};
  int n_dofs = 0;
  /// Its columns are a basis of the functions that meet the essential conditions, with zero values, at the
  /// nodes.
  linear_algebra::LocalMatrix free_functions = {};
  /// For each of those, a component that it has a part in.
  std::vector<int> component_of_free = {};
};

/// `choices` has an entry for each field. Throws an InputError if the essential conditions do not suit them.
LagrangeSpace make_space(const forms::VariationalProblem& problem, const std::vector<ElementChoice>& choices,
                         int n_refinements);

/// The element that holds a point of the coarse mesh, and the point in its reference coordinates.
std::pair<int, Point> locate_in_elements(const LagrangeSpace& space, const mesh::Location& location);

/// The values, without derivatives, of a combination of the `free_functions`. They may be asked for anywhere.
fem::FieldFunction as_function(std::shared_ptr<const LagrangeSpace> space,
                               const linear_algebra::LocalVector& free);

} // namespace pinncheck::discrete
