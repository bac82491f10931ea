#pragma once

#include "forms/divergence_form.h"

namespace pinncheck::forms {

/// A scalar condition, rewritten as dot(direction, normal fluxes) = value, where `value` holds neither a
/// normal derivative nor a multiplier. Constraints such as div(v) = 0 are used to that end.
struct FluxMatch {
  /// One entry for each component; zero for multipliers. All are zero if the condition fixes no flux.
  Exprs direction;
  Expr value;
};

FluxMatch match_flux(Expr residual, const DivergenceForm& form);

/// The derivative of `expression` by the normal derivative of a component.
Expr by_normal_derivative(Expr expression, int component, int dim);

} // namespace pinncheck::forms
