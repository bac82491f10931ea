#pragma once

// The boundary conditions as the finite element method imposes them: Dirichlet values and normal fluxes.

#include "forms/divergence_form.h"
#include "mesh/subcell.h"
#include "problem/conditions.h"

namespace pinncheck::forms {

/// What is imposed on a component of order three or four, besides its value: see higher_order_conditions.h.
struct HigherOrderConditions {
  int component = 0;
  bool has_value = false;
  /// The residuals of the conditions on its first, second and third normal derivative.
  std::optional<Expr> slope = {};
  std::optional<Expr> second = {};
  std::optional<Expr> third = {};
  /// On a wall of walls.h: what its derivative along the `plane_tangent` is to be.
  std::optional<Expr> tangential_derivative = {};

  /// Whether its values are given, at least up to a constant.
  [[nodiscard]] bool is_held() const { return has_value || tangential_derivative; }
  /// The derivative along a wall, less what it is to be.
  [[nodiscard]] Expr tangential_misfit() const;
};

/// All that holds on a set of boundary faces.
struct BoundaryConditions {
  /// What is measured on a network there, whether it is imposed or not: an index into `Boundary::conditions`,
  /// and the residuals of that condition on these faces.
  std::vector<std::pair<int, Exprs>> measured = {};
  /// The essential conditions, as P u = g. P is the orthogonal projector onto the constrained directions in
  /// the space of components, stored row by row: for a slip wall it is n n^T. Both are empty if there are
  /// none.
  Exprs dirichlet_projector = {};
  Exprs dirichlet_values = {};
  /// The normal flux of each component, as the natural conditions give it. It is zero in the directions that
  /// they leave open, and depends on the fields for a Robin condition.
  Exprs flux = {};
  /// The residuals of all that is imposed, whether it was written or is implied.
  Exprs imposed = {};
  /// The first so many of those are essential, and the next so many natural.
  int n_essential = 0;
  int n_natural = 0;
  /// Residuals that can only fix the constant in a component, as p = 0 does on a wall.
  Exprs gauges = {};
  std::vector<HigherOrderConditions> higher_order = {};
};

/// The residuals of all `measured` conditions, in one list.
Exprs measured_rows(const BoundaryConditions& conditions);

/// The sum of the sizes of a residual's derivatives by the fields and their derivatives. Where it is zero,
/// the condition says nothing.
Expr weight_of_condition(Expr residual);

/// The text of the condition that is implied where none is written.
constexpr std::string_view zero_flux = "zero flux";

struct Boundary {
  /// Those that were written, and then those that are implied.
  std::vector<problem::Condition> conditions;
  /// Faces share a set if the same conditions hold on them, and are imposed in the same way.
  std::vector<BoundaryConditions> condition_sets = {};
  /// For each face of the input mesh: an index into `condition_sets`, or -1 if it is not on the boundary.
  std::vector<int> set_of_face = {};
  std::vector<std::string> warnings = {};
  /// Whether a condition is implied for want of a written one, and whether a face has more than it takes.
  bool has_missing_conditions = false;
  bool has_doubled_conditions = false;
  /// Whether a written one is measured and not imposed, other than on an axis.
  bool has_unimposed_conditions = false;

  /// The index of the condition set on a subface, which must lie on the boundary.
  [[nodiscard]] int set_of(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& face) const {
    return set_of_face[mesh::input_face_of(coarse_mesh, face)];
  }
  /// If zero flux is implied on a condition set: the residuals of its other conditions, without the checks.
  [[nodiscard]] std::optional<Exprs> written_beside_zero_flux(int set) const;
  /// The faces of the input mesh that have one condition set, in rising order.
  [[nodiscard]] std::vector<int> input_faces_of(int set) const;
  /// For each condition set, the faces of the coarse cells that have it.
  [[nodiscard]] std::vector<std::vector<mesh::Subface>>
  faces_by_set(const mesh::CoarseMesh& coarse_mesh) const;
};

/// Sorts the problem's conditions into essential and natural ones, and implies zero flux for what they leave
/// open. Throws an InputError if they conflict, or cannot be imposed.
Boundary make_boundary(const problem::Problem& problem, const DivergenceForm& form);

/// For equations with no weak form: the sets have `measured` alone, and nothing is implied.
Boundary make_measured_boundary(const problem::Problem& problem);

} // namespace pinncheck::forms
