#include "measure/problem_data.h"

#include "expression/calculus.h"
#include "problem/pointwise.h"
#include "support/containers.h"

namespace pinncheck::measure {

Exprs equation_terms(const forms::DivergenceForm& form) {
  Exprs terms = form.fluxes_and_moments();
  append(terms, form.source);
  return terms;
}

void for_each_datum(const Exprs& terms, const std::function<void(Expr datum, DatumKind)>& visit) {
  for (const Expr& term : terms) {
    visit(is_affine(term) ? at_zero_fields(term) : problem::at_generic_state(term), DatumKind::load);
    for (const Symbol& symbol : symbols_of({term}, Symbol::Kind::field))
      visit(problem::at_generic_state(derivative(term, Expr(symbol))), DatumKind::coefficient);
  }
}

std::vector<std::vector<mesh::Subface>> faces_by_condition_set(const forms::Formulation& formulation,
                                                               const std::vector<mesh::Subcell>& cells) {
  std::vector<std::vector<mesh::Subface>> faces(formulation.boundary.condition_sets.size());
  for (const mesh::Subcell& cell : cells)
    for (const mesh::Subface& face : mesh::boundary_faces(formulation.coarse_mesh(), cell))
      faces[formulation.boundary.set_of(formulation.coarse_mesh(), face)].push_back(face);
  return faces;
}

} // namespace pinncheck::measure
