#include "proof/common/misfit_bound.h"

#include "expression/calculus.h"
#include "forms/flux_match.h"
#include "proof/common/conditions.h"
#include "proof/common/residual_bounds.h"
#include "support/containers.h"

namespace pinncheck::proof {
namespace {

/// For those `residuals` that are conditions on the values of `components`: each, divided by its |a|. Any one
/// bounds |e| from below. So does the length of their vector if no two share a component of u, as the vectors
/// a / |a| are then orthonormal. One that shares a component with an earlier one is left out.
Exprs scaled_misfits(const Exprs& residuals, const std::set<int>& components) {
  Exprs misfits;
  std::set<int> used;
  for (const Expr& typed : residuals) {
    const Expr residual = expanded(typed);
    const std::vector<Symbol> symbols = symbols_of({residual}, Symbol::Kind::field);
    const auto is_unused_value = [&](const Symbol& symbol) {
      return symbol.partial.empty() && components.contains(symbol.index) && !used.contains(symbol.index);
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

/// Whether the solution takes the values that are imposed on a component, at all their points. It does not
/// where no diffusion acts across the boundary, and a field in H(curl) takes only their tangential part.
bool takes_imposed_values(const forms::Formulation& formulation, int component) {
  const forms::DivergenceForm& form = formulation.form;
  if (formulation.obstacle || !formulation.side_conditions.empty() ||
      !formulation.problem.variables().has_domain || !form.has_flux(component) ||
      form.is_multiplier(component) || contains(form.curl_components, component))
    return false;
  const Expr across =
      forms::by_normal_derivative(expanded(form.normal_flux(component)), component, formulation.dim());
  return form.orders[component] > 2 || across.has(uses::field) ||
         never_vanishes(formulation.problem, mesh::boundary_faces(formulation.coarse_mesh()), across);
}

} // namespace

ProvenBound bound_by_misfits(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                             const Field& field, const enclosure::Stopping& stopping) {
  const problem::Problem& problem = formulation.problem;
  ProvenBound bound;
  if (is_mean_free(formulation, field))
    return bound;
  std::set<int> held;
  std::set<int> started;
  for (int c = field.first; c < field.first + field.size; ++c) {
    if (takes_imposed_values(formulation, c))
      held.insert(c);
    // An initial value of an algebraic component is only a first guess.
    if (problem.evolution && problem.evolution->time_orders[c] > 0)
      started.insert(c);
  }
  const auto rows_of = [&](const forms::BoundaryConditions& conditions) {
    return scaled_misfits(conditions.imposed, held);
  };
  if (!held.empty())
    bound.bounds.lower = enclose_on_boundary(formulation, ansatz, rows_of, stopping.part(2)).lower;
  if (!started.empty()) {
    const Exprs misfits = scaled_misfits(problem.evolution.value().initial_residuals(), started);
    bound.bounds.lower =
        std::max(bound.bounds.lower, enclose_at_start(problem, ansatz, misfits, stopping).lower);
  }
  return bound;
}

} // namespace pinncheck::proof
