#pragma once

// Rewrites a boundary condition on derivatives as one on the normal fluxes, which is what a weak form takes.

#include "forms/divergence_form.h"

namespace pinncheck::forms {

/// A scalar condition as sum_c direction[c] * (normal flux of component c) = value.
///
/// For -div(k grad u) = f, the condition du/dn + u = g has the direction 1/k and the value g - u.
struct FluxMatch {
  /// One entry for each component, which is zero for a multiplier. All are zero if the condition fixes no
  /// flux.
  Exprs direction;
  /// It may depend on the fields and their tangential derivatives. It depends on no normal derivative or
  /// multiplier if the residual is linear in those, and the fluxes can match it.
  Expr value;
};

/// Seeks the combination of the normal fluxes, and of constraints such as div(v) = 0, that depends on each
/// normal derivative and each multiplier just as `residual` does. What is left over is the value.
FluxMatch match_flux(Expr residual, const DivergenceForm& form);

/// The derivative of `expression` with respect to the normal derivative of a component, with the tangential
/// derivatives held fixed.
Expr by_normal_derivative(Expr expression, int component, int dim);

} // namespace pinncheck::forms
