#include "proof/energy_distance.h"

namespace pinncheck::proof {
namespace {

/// sqrt(weight+) (U - w).
Expr weighted_difference(Expr weight) {
  return call(Op::sqrt, Expr::make(Op::max, {weight, 0.0})) * (unknown() - Reconstruction::value());
}

/// The entries of L^T grad(U - w), and then the term in sigma.
Exprs cell_rows(const ScalarModel& model, int dim) {
  const Exprs factor = model.diffusion_factor(dim);
  Exprs rows(dim);
  for (int i = 0; i < dim; ++i) {
    const Expr partial = Reconstruction::unscaled(Reconstruction::determinant() * unknown({i}) -
                                                  Reconstruction::scaled_gradient(i));
    for (int j = 0; j <= i; ++j)
      rows[j] = rows[j] + factor[i * dim + j] * partial;
  }
  rows.push_back(weighted_difference(model.sigma));
  return rows;
}

} // namespace

enclosure::Enclosure energy_distance(const forms::Formulation& formulation, const ScalarModel& model,
                                     const Reconstruction& reconstruction, const problem::Ansatz& ansatz,
                                     const W1InfinityBound& correction, const enclosure::Stopping& stopping) {
  const enclosure::EnclosedFormula cell_formula(ansatz, cell_rows(model, formulation.dim()));
  std::vector<enclosure::EnclosedFormula> face_formulas;
  for (const std::optional<Expr>& beta : model.beta)
    face_formulas.emplace_back(ansatz, Exprs{weighted_difference(beta.value_or(0.0))});
  mesh::CellsOrFaces pieces = reconstruction.active_cells();
  for (const mesh::Subcell& cell : reconstruction.active_cells())
    append(pieces, mesh::CellsOrFaces(natural_faces(formulation, cell)));
  const auto rows = [&](const enclosure::EnclosedGeometry& geometry) {
    if (!geometry.on.is_face())
      return reconstruction.enclose(cell_formula, geometry, correction);
    const int set = formulation.boundary.set_of(formulation.coarse_mesh(), geometry.on.as_face());
    return reconstruction.enclose(face_formulas[set], geometry, correction);
  };
  return enclosure::enclose_l2(formulation.coarse_mesh(), pieces, rows, stopping);
}

} // namespace pinncheck::proof
