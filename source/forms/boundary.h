#pragma once

#include "forms/divergence_form.h"
#include "mesh/subcell.h"
#include "problem/conditions.h"

namespace pinncheck::forms {

/// What holds on a set of faces, in the terms of the weak form.
struct BoundaryConditions {
  /// The conditions to measure there, each with its residual on these faces.
  std::vector<std::pair<int, Exprs>> measured = {};
  /// The essential conditions, as projector * u = target. The projector is stored row by row. Both are empty
  /// where there is none.
  Exprs dirichlet_projector = {};
  Exprs dirichlet_values = {};
  /// The normal flux of each component, as the natural conditions give it.
  Exprs flux = {};
  /// The residuals of all that is imposed, written or implied.
  Exprs imposed = {};
  /// Residuals that can only fix the constant in a multiplier.
  Exprs gauges = {};
};

/// The text of the condition that is implied where none is written.
constexpr std::string_view zero_flux = "zero flux";

/// The residuals of all conditions and checks of a rule.
Exprs measured_rows(const BoundaryConditions& rule);

struct Boundary {
  /// Those that were written, then those that are implied.
  std::vector<problem::Condition> conditions;
  std::vector<BoundaryConditions> condition_sets = {};
  /// For each face of the mesh: its rule, or -1 inside the domain.
  std::vector<int> set_of_face = {};
  std::vector<std::string> warnings = {};

  [[nodiscard]] int set_of(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& side) const {
    return set_of_face[mesh::input_face_of(coarse_mesh, side)];
  }
};

/// Sorts the conditions into essential and natural ones, and gives zero flux to what they leave open.
Boundary make_boundary(const problem::Conditions& conditions, const DivergenceForm& form,
                       const mesh::CoarseMesh& coarse_mesh, const Vocabulary& vocabulary);

/// For equations with no weak form: rules that only measure.
Boundary measuring_boundary(const problem::Conditions& conditions, const mesh::Mesh& mesh);

} // namespace pinncheck::forms
