#include "proof/common/misfit_bound.h"

#include "expression/calculus.h"
#include "proof/common/faces.h"
#include "proof/common/residual_bounds.h"
#include "support/containers.h"

namespace pinncheck::proof {
namespace {

/// The vector of the residuals / |a|, for those `residuals` that are conditions on the values of `field`. A
/// component of it bounds |e| from below. So does its length if no two of them share a component of u, as the
/// vectors a / |a| are then orthonormal; one that shares a component with an earlier one is left out.
Exprs scaled_misfits(const Exprs& residuals, const Field& field) {
  Exprs misfits;
  std::set<int> used;
  for (const Expr& typed : residuals) {
    const Expr residual = expanded(typed);
    const std::vector<Symbol> symbols = symbols_of({residual}, Symbol::Kind::field);
    const auto is_unused_value = [&](const Symbol& symbol) {
      return symbol.partial.empty() && symbol.index >= field.first &&
             symbol.index < field.first + field.size && !used.contains(symbol.index);
    };
    if (symbols.empty() || !is_affine(residual) || !std::ranges::all_of(symbols, is_unused_value))
      continue;
    Exprs direction;
    for (const Symbol& symbol : symbols) {
      used.insert(symbol.index);
      direction.push_back(derivative(residual, Expr(symbol)));
    }
    const Expr length = symbols.size() == 1 ? direction[0] : call(Op::sqrt, dot(direction, direction));
    misfits.push_back(residual / length);
  }
  return misfits;
}

/// Whether the solution takes the values that are imposed on the boundary, at all their points.
bool takes_imposed_values(const forms::Formulation& formulation, const Field& field) {
  if (formulation.obstacle || !formulation.side_conditions.empty() ||
      !formulation.problem.variables().has_domain)
    return false;
  return formulation.form.has_flux(field.first) && !formulation.form.is_multiplier(field.first);
}

} // namespace

ProvenBound bound_by_misfits(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                             const Field& field, const enclosure::Stopping& stopping) {
  const problem::Problem& problem = formulation.problem;
  ProvenBound bound;
  if (is_mean_free(formulation, field))
    return bound;
  if (takes_imposed_values(formulation, field)) {
    const auto rows_of = [&](const forms::BoundaryConditions& conditions) {
      return scaled_misfits(conditions.imposed, field);
    };
    bound.bounds.lower = enclose_on_boundary(formulation, ansatz, rows_of, stopping.part(2)).lower;
  }
  // An initial value of an algebraic component is only a first guess.
  if (problem.evolution && problem.evolution->time_orders[field.first] > 0) {
    const Exprs misfits = scaled_misfits(problem.evolution->initial_residuals(), field);
    bound.bounds.lower =
        std::max(bound.bounds.lower, enclose_at_start(problem, ansatz, misfits, stopping).lower);
  }
  return bound;
}

} // namespace pinncheck::proof
