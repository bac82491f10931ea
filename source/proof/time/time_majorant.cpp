#include "proof/time/time_majorant.h"

#include "enclosure/coefficient_range.h"
#include "expression/calculus.h"

namespace pinncheck::proof {

TimeMajorant scalar_time_majorant(const forms::Formulation& formulation, DivergenceSystem system) {
  const Expr value = at_surrogate(system, field(0));
  const std::vector<Distance> distances = distances_of(formulation, system);
  return {
      .system = std::move(system),
      .state = {{.in_cells = {value}, .weight = 1}},
      .initial_misfits = {{.in_cells = {expanded(formulation.problem.initial.at(0)) - value}, .weight = 1}},
      .distances = distances};
}

Mass with_positive_mass(DivergenceSystem& system, Expr rate) {
  const auto is_rate = [](const Symbol& symbol) { return symbol.index > 0; };
  if (std::ranges::any_of(symbols_of(system.flux[0], Symbol::Kind::field), is_rate) ||
      has_mixed_derivative(system.source[0]))
    throw enclosure::Unproven("the equation has a mixed derivative in space and time");
  const Expr mass = derivative(system.source[0], rate);
  if (mass.has(uses::field | uses::time))
    throw enclosure::Unproven(
        "the coefficient of the highest time derivative depends on the solution or on the time");
  if (const double least = enclosure::least_in_domain(*system.problem, mass).value; least > 0)
    return {mass, least};
  const double least = enclosure::least_in_domain(*system.problem, -mass).value;
  if (!(least > 0))
    throw enclosure::Unproven("the coefficient of the highest time derivative may vanish");
  system.source[0] = -system.source[0];
  std::ranges::transform(system.flux[0], system.flux[0].begin(), std::negate());
  for (BoundaryPart& part : system.parts)
    if (std::optional<Expr>& given = part.normal_fluxes[0])
      given = -*given;
  return {-mass, least};
}

bool has_mixed_derivative(Expr expression) {
  return std::ranges::any_of(symbols_of({expression}, Symbol::Kind::field), [](const Symbol& symbol) {
    return symbol.index > 0 && !symbol.partial.empty();
  });
}

} // namespace pinncheck::proof
