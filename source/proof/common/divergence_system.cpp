#include "proof/common/divergence_system.h"

#include "enclosure/coefficient_range.h"
#include "expression/calculus.h"
#include "forms/flux_match.h"
#include "proof/common/conditions.h"
#include "proof/common/faces.h"
#include "support/containers.h"

namespace pinncheck::proof {
namespace {

/// The Dirichlet values of a part, from the conditions P u = g. Throws Unproven unless P is diagonal.
std::vector<std::optional<Expr>> held_values(const forms::BoundaryConditions& conditions,
                                             const BoundaryPart& part, int n) {
  std::vector<std::optional<Expr>> values(n);
  if (conditions.dirichlet_values.empty())
    return values;
  // `check_conditions` has shown that a scalar condition can be solved for u.
  if (n == 1)
    return {conditions.dirichlet_values[0]};
  for (int c = 0; c < n; ++c)
    for (int d = 0; d < n; ++d) {
      const Expr entry = part.with_normal(conditions.dirichlet_projector[c * n + d]);
      if (c == d && entry.is(1))
        values[c] = part.with_normal(conditions.dirichlet_values[c]);
      else if (!entry.is(0))
        throw enclosure::Unproven("a condition gives a combination of components, as on a slanted slip wall");
    }
  return values;
}

/// Throws Unproven if a g_N may depend on a derivative, or a natural condition on a flux that is not given.
void check_natural_conditions(const forms::Formulation& formulation, const DivergenceSystem& system,
                              const BoundaryPart& part) {
  const int n = system.n_functions;
  Exprs ratios;
  for (int k = 0; k < system.n_equations(); ++k) {
    const std::optional<Expr>& given = part.normal_fluxes[k];
    if (!given)
      continue;
    const Expr diffusion = derivative(system.flux[k][0], field(system.unknowns[k], {0}));
    for (const Symbol& symbol : symbols_of({*given}, Symbol::Kind::field)) {
      if (symbol.index >= n)
        throw enclosure::Unproven("a Neumann or Robin condition has a time derivative");
      // For one function in 1D the only derivative is the normal one, which the flux has taken up.
      if (!symbol.partial.empty() && n * system.dim() > 1)
        ratios.push_back(derivative(*given, Expr(symbol)) / diffusion);
    }
  }
  if (!vanishes_on(formulation.problem, part.faces, ratios))
    throw enclosure::Unproven("a Neumann or Robin condition may have a tangential derivative");
  if (n == 1)
    return;
  Exprs held_directions;
  const forms::BoundaryConditions& conditions = formulation.boundary.condition_sets[part.condition_set];
  for (int k = conditions.n_essential; k < conditions.n_essential + conditions.n_natural; ++k) {
    const Exprs direction = forms::match_flux(conditions.imposed[k], formulation.form).direction;
    for (int c = 0; c < n; ++c)
      if (part.values[c])
        held_directions.push_back(part.with_normal(direction[c] / call(Op::sqrt, dot(direction, direction))));
  }
  if (!vanishes_on(formulation.problem, part.faces, held_directions))
    throw enclosure::Unproven(
        "a Neumann or Robin condition involves the flux of a component that has a Dirichlet condition there");
}

} // namespace

Expr BoundaryPart::with_normal(Expr expression) const {
  if (!normal)
    return expression;
  return substitute(expression, [&](const Symbol& symbol) {
    if (symbol.kind != Symbol::Kind::normal)
      return Expr(symbol);
    return Expr(symbol.partial.empty() ? normal.value()[symbol.index] : 0.0);
  });
}

bool DivergenceSystem::is_held(int function, const mesh::Subface& face) const {
  return is_on_boundary(coarse_mesh(), face) && part_of(face).values[function].has_value();
}

bool DivergenceSystem::is_open(int function, const mesh::Subface& face) const {
  return is_on_boundary(coarse_mesh(), face) ? !is_held(function, face)
                                             : mesh::is_periodic(coarse_mesh(), face);
}

bool DivergenceSystem::is_held_all_round(int function) const {
  return coarse_mesh().input.periods.empty() && std::ranges::all_of(parts, [&](const BoundaryPart& part) {
           return part.values[function].has_value();
         });
}

DivergenceSystem empty_system(const forms::Formulation& formulation, int n_functions,
                              const std::function<bool(const forms::BoundaryConditions&)>& sorts_by_normal) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  DivergenceSystem system{.problem = &formulation.problem,
                          .mapping_error = enclosure::mapping_error_of(coarse_mesh),
                          .n_functions = n_functions,
                          .part_of_input_face = formulation.boundary.set_of_face};
  for (int set = 0; set < count(formulation.boundary.condition_sets); ++set) {
    std::map<std::optional<Point>, std::vector<mesh::Subface>> by_normal;
    const bool is_sorted = sorts_by_normal && sorts_by_normal(formulation.boundary.condition_sets[set]);
    if (!is_sorted)
      by_normal[std::nullopt] = {};
    for (const mesh::Subface& face : enclosure::faces_of_set(formulation, set))
      by_normal[is_sorted ? enclosure::axis_normal(coarse_mesh, face) : std::nullopt].push_back(face);
    for (const auto& [normal, faces] : by_normal) {
      for (const mesh::Subface& face : faces)
        system.part_of_input_face[mesh::input_face_of(coarse_mesh, face)] = count(system.parts);
      system.parts.push_back({.faces = faces,
                              .condition_set = set,
                              .normal = normal,
                              .values = std::vector<std::optional<Expr>>(n_functions)});
    }
  }
  return system;
}

DivergenceSystem divergence_system(const forms::Formulation& formulation) {
  check_divergence_form(formulation);
  check_conditions(formulation);
  const forms::DivergenceForm& form = formulation.form;
  const int n = formulation.components();
  DivergenceSystem system = empty_system(formulation, n, [&](const forms::BoundaryConditions& conditions) {
    return n > 1 && any_has(conditions.dirichlet_projector, uses::normal);
  });
  for (int c = 0; c < n; ++c) {
    if (form.is_multiplier(c))
      continue;
    if (!form.has_flux(c))
      throw enclosure::Unproven("an equation has no second derivative in space");
    system.unknowns.push_back(c);
    system.flux.push_back(form.flux[c]);
    std::ranges::transform(system.flux.back(), system.flux.back().begin(), expanded);
    system.source.push_back(expanded(form.source[c]));
  }
  for (BoundaryPart& part : system.parts) {
    const forms::BoundaryConditions& conditions = formulation.boundary.condition_sets[part.condition_set];
    part.values = held_values(conditions, part, n);
    for (const int c : system.unknowns)
      part.normal_fluxes.push_back(
          part.values[c] ? std::nullopt : std::optional(part.with_normal(expanded(conditions.flux[c]))));
    check_natural_conditions(formulation, system, part);
  }
  return system;
}

} // namespace pinncheck::proof
