#include "reference/public_residuals.h"

namespace pinncheck::reference {
namespace {

ResidualNorms to_public(const measure::ResidualNorms& norms, const Variables& variables) {
  const auto if_finite = [](const std::optional<double>& value) -> Expected<double> {
    if (value)
      return *value;
    return Absence{"it is not finite"};
  };
  ResidualNorms converted{
      .name = norms.name, .part = norms.part, .l2 = if_finite(norms.l2), .max = if_finite(norms.max)};
  if (norms.max.value_or(0) > 0)
    converted.worst_point = coordinates_of(norms.at, norms.time, variables);
  return converted;
}

} // namespace

Residuals to_public(const measure::Residuals& residuals, const Variables& variables) {
  const auto each = [&](const std::vector<measure::ResidualNorms>& list) {
    std::vector<ResidualNorms> converted;
    for (const measure::ResidualNorms& norms : list)
      converted.push_back(to_public(norms, variables));
    return converted;
  };
  Residuals result{.interior = to_public(residuals.interior, variables),
                   .equations = each(residuals.equations),
                   .boundary = {.name = "", .l2 = 0.0, .max = 0.0},
                   .conditions = each(residuals.conditions),
                   .interfaces = each(residuals.interfaces),
                   .initial_conditions = each(residuals.initial_conditions),
                   .value_jumps = each(residuals.value_jumps),
                   .own_equations = each(residuals.own_equations),
                   .own_conditions = each(residuals.own_conditions)};
  if (variables.has_domain)
    result.boundary = to_public(residuals.boundary, variables);
  if (residuals.initial)
    result.initial = to_public(*residuals.initial, variables);
  return result;
}

} // namespace pinncheck::reference
