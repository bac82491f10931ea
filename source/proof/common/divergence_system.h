#pragma once

/// The form in which a theorem hands its problem to the reconstruction: n functions in H1, and equations
///   -div flux_k + source_k = 0,
/// each of which gets a flux in H(div). The expressions hold function c as field c. With time, they hold its
/// time derivative as field n + c.

#include "enclosure/mapping_error.h"
#include "forms/formulation.h"

namespace pinncheck::proof {

/// Faces of the boundary that have the same conditions.
struct BoundaryPart {
  /// Whole faces of coarse cells.
  std::vector<mesh::Subface> faces = {};
  /// Their index in the formulation's `condition_sets`.
  int condition_set = 0;
  /// Their outward normal, if they were sorted by that and it lies along an axis.
  std::optional<Point> normal = {};
  /// For each function: its Dirichlet value g_D, if it is held here.
  std::vector<std::optional<Expr>> values = {};
  /// For each equation: g_N, if its normal flux is given here.
  std::vector<std::optional<Expr>> normal_fluxes = {};

  /// `expression` with `normal` in place of the normal, if there is one.
  [[nodiscard]] Expr with_normal(Expr expression) const;
};

struct DivergenceSystem {
  /// It must outlive the system.
  const problem::Problem* problem = nullptr;
  enclosure::MappingError mapping_error = {};
  int n_functions = 0;
  /// By equation, and then by axis.
  std::vector<Exprs> flux = {};
  Exprs source = {};
  /// For each equation: the function whose gradient leads its flux, and whose error it is tested with.
  std::vector<int> unknowns = {};
  std::vector<BoundaryPart> parts = {};
  /// For each face of the input mesh that lies on the boundary: an index into `parts`.
  std::vector<int> part_of_input_face = {};
  /// Whether the reconstruction's fluxes are to meet the natural conditions exactly. Those must then hold no
  /// field.
  bool has_exact_normal_fluxes = false;

  [[nodiscard]] const mesh::CoarseMesh& coarse_mesh() const { return problem->coarse_mesh; }
  [[nodiscard]] int dim() const { return problem->dim(); }
  [[nodiscard]] int n_equations() const { return static_cast<int>(source.size()); }
  [[nodiscard]] int index_of_part(const mesh::Subface& face) const {
    return part_of_input_face[mesh::input_face_of(coarse_mesh(), face)];
  }
  [[nodiscard]] const BoundaryPart& part_of(const mesh::Subface& face) const {
    return parts[index_of_part(face)];
  }
  /// Whether a function is held on a face of a subcell, which need not lie on the boundary.
  [[nodiscard]] bool is_held(int function, const mesh::Subface& face) const;
  /// Whether the face lies on the boundary, and the function is not held there; or whether it is periodic.
  [[nodiscard]] bool is_open(int function, const mesh::Subface& face) const;
  [[nodiscard]] bool is_held_all_round(int function) const;
};

/// A system with no equation, in which no function is held. Its parts are the formulation's condition sets;
/// those for which `sorts_by_normal` is true are cut into one part for each normal along an axis, and one for
/// all other faces.
DivergenceSystem
empty_system(const forms::Formulation& formulation, int n_functions,
             const std::function<bool(const forms::BoundaryConditions&)>& sorts_by_normal = {});

/// Collective. The problem's own components, with the equations of those that are no multipliers. For a
/// scalar problem, the parts are the condition sets. Throws Unproven unless the checks of conditions.h pass,
/// each face holds whole components, and no g_N holds a derivative.
DivergenceSystem divergence_system(const forms::Formulation& formulation);

} // namespace pinncheck::proof
