#pragma once

// A whole weak form, compiled: it says which integrands apply on each cell and face.

#include "fem/integrand.h"
#include "forms/weak_form.h"

namespace pinncheck::fem {

/// Compiling differentiates the form symbolically, so keep the result if it is assembled many times.
class CompiledForm {
public:
  /// All integrals over interior faces; see `forms::CellPairIntegrand`.
  struct OnInteriorFaces {
    CompiledIntegrand integrand;
    Tape neighbour_data;
  };

  struct AtPoint {
    CompiledIntegrand integrand;
    mesh::Location at;
  };

  CompiledForm(const forms::WeakForm& form, const std::vector<forms::Block>& blocks, int dim);

  /// The sum of the cell integrands that apply on an active cell.
  [[nodiscard]] const CompiledIntegrand& on_cell(const mesh::CoarseMesh& coarse_mesh,
                                                 const mesh::Subcell& cell) const;
  /// Whether a cell integral with a condition is among them.
  [[nodiscard]] bool has_conditional_terms(const mesh::CoarseMesh& coarse_mesh,
                                           const mesh::Subcell& cell) const {
    return &on_cell(coarse_mesh, cell) != cells_.data();
  }
  /// Those that apply on a face of the boundary, and are not zero.
  [[nodiscard]] std::vector<const CompiledIntegrand*> on_boundary_face(const mesh::CoarseMesh& coarse_mesh,
                                                                       const mesh::Subface& face) const;
  /// Nothing if the form has no such integral.
  [[nodiscard]] const std::optional<OnInteriorFaces>& on_interior_faces() const { return interior_faces_; }

  [[nodiscard]] const std::vector<AtPoint>& at_points() const { return points_; }
  /// That of the highest derivative in any integrand.
  [[nodiscard]] int order() const { return order_; }

private:
  struct OnBoundary {
    CompiledIntegrand integrand;
    std::vector<int> input_faces;
  };

  /// Row k is `only_where_positive` of the k-th cell integral that has one.
  Tape cell_conditions_;
  /// The sum for each subset of those integrals, with bit k of the index set if the k-th applies. So a cell
  /// is integrated in one pass, however many integrals apply.
  std::vector<CompiledIntegrand> cells_;
  std::vector<OnBoundary> boundary_faces_;
  std::optional<OnInteriorFaces> interior_faces_;
  std::vector<AtPoint> points_;
  int order_ = 0;
};

} // namespace pinncheck::fem
