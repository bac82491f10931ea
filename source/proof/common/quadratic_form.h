#pragma once

#include "proof/common/divergence_system.h"

namespace pinncheck::proof {

/// The form
///   a(v, v) = int A grad v . grad v + sigma v^2 + int_N beta v^2
/// on the space V of the functions in H1 that are periodic where the mesh is, and vanish on the Dirichlet
/// faces. int_N is the integral over the other faces of the boundary, the natural faces.
struct QuadraticForm {
  /// It must outlive the form.
  const problem::Problem* problem = nullptr;
  /// As in `DivergenceSystem`.
  std::vector<int> part_of_input_face = {};
  /// A, which is symmetric, row by row.
  Exprs diffusion = {};
  Expr sigma = {};
  /// For each part of the boundary; empty for a Dirichlet part.
  std::vector<std::optional<Expr>> beta = {};

  [[nodiscard]] const mesh::CoarseMesh& coarse_mesh() const { return problem->coarse_mesh; }
  [[nodiscard]] int dim() const { return problem->dim(); }
  [[nodiscard]] int part_of(const mesh::Subface& face) const {
    return part_of_input_face[mesh::input_face_of(coarse_mesh(), face)];
  }
  /// The coarse faces of a part.
  [[nodiscard]] std::vector<mesh::Subface> faces_of(int part) const;
  [[nodiscard]] bool has_natural_part() const;
  /// Whether a face of a subcell is natural or periodic.
  [[nodiscard]] bool is_open(const mesh::Subface& face) const;
  /// Whether none is, so that v extends by zero.
  [[nodiscard]] bool is_held_all_round() const;
  /// The lower triangular L with L L^T = A, row by row. So A v . v = |L^T v|^2.
  [[nodiscard]] Exprs diffusion_factor() const;
};

/// int |grad v|^2, where V vanishes wherever a function of `system` is held.
QuadraticForm laplacian_form(const DivergenceSystem& system, int function);

} // namespace pinncheck::proof
