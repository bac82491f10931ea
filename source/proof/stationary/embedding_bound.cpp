// Proof. On [0, l], v(x) is the H1 product of v with
//   g(y) = cosh(min(x, y)) cosh(l - max(x, y)) / sinh(l),      ||g||^2 = g(x) <= coth(l).
// So sup|v| <= Ce ||v||. Cauchy and Schwarz, term by term, then bound the bilinear form of the problem:
//   a(z, v) = int (A z' + p z) v' + (q z' + c0 z) v - sum of dg_N/du z v <= gamma ||z|| ||v||.
//
// Let z be the linear function that equals m at the Dirichlet ends: a constant if there is one, and 0 if
// there is none. Then |z| <= sup|m| and |z'| <= 2 sup|m| / l, so ||z|| <= Z. v = e - z lies in V, and with at
// most two natural ends,
//   alpha ||v||^2 <= a(v, v) = int r v + sum of r_N v - a(z, v) <= (|r| + 2 Ce sup|r_N| + gamma Z) ||v||.
// Last, sup|e| <= sup|z| + Ce ||v||.

#include "proof/stationary/embedding_bound.h"

#include "enclosure/coefficient_range.h"
#include "expression/calculus.h"
#include "proof/inequalities/coercivity_bound.h"
#include "support/assertions.h"

namespace pinncheck::proof {
namespace {

/// gamma.
Interval continuity_constant(const forms::Formulation& formulation, const Interval& embedding) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const std::vector<mesh::Subcell> cells = mesh::all_coarse_cells(coarse_mesh);
  const auto max_coefficient = [&](const mesh::CellsOrFaces& pieces, Expr term, Expr variable) {
    return enclosure::greatest_length(coarse_mesh, pieces, {derivative(expanded(term), variable)});
  };
  Interval sum;
  for (const Expr& term : {flux_of(formulation)[0], source_of(formulation)})
    sum = sum + max_coefficient(cells, term, unknown()) + max_coefficient(cells, term, unknown({0}));
  for (const mesh::Subface& end : mesh::boundary_faces(coarse_mesh)) {
    const int set = formulation.boundary.set_of(coarse_mesh, end);
    sum = sum + square(embedding) *
                    max_coefficient({end}, natural_flux(formulation.boundary.condition_sets[set]), unknown());
  }
  return sum;
}

} // namespace

bool is_linear_on_an_interval(const forms::Formulation& formulation) {
  return formulation.dim() == 1 && formulation.is_linear &&
         mesh::count_pieces(formulation.coarse_mesh().input) == 1;
}

ResidualBound bound_by_embedding(const forms::Formulation& formulation, const ResidualSizes& sizes) {
  PINNCHECK_ASSERT(is_linear_on_an_interval(formulation),
                   "the theorem is about linear problems on an interval");
  const double alpha = prove_coercivity(formulation, {.gradient = true, .value = true}, HUGE_VAL);
  if (!(alpha > 0))
    throw enclosure::Unproven("the operator is not proven to be coercive");
  const Interval length = enclosure::volume_of(formulation.coarse_mesh());
  const Interval embedding = sqrt(1.0 / tanh(length));
  const Interval gamma = continuity_constant(formulation, embedding);
  const Interval lifting = sizes.dirichlet * sqrt(length + 4.0 / length);
  return {
      .from_boundary =
          (sizes.dirichlet + embedding * (2.0 * embedding * sizes.natural + gamma * lifting) / alpha).upper,
      .from_interior = (embedding * sizes.l2 / alpha).upper,
      .formula = "sup|m| + Ce (|r|_2 + 2 Ce sup|r_N| + gamma |z|_H1) / alpha",
      .constants = {{"Ce", embedding.upper},
                    {"alpha", alpha},
                    {"gamma", gamma.upper},
                    {"|z|_H1", lifting.upper},
                    {"sup|r_N|", sizes.natural}}};
}

} // namespace pinncheck::proof
