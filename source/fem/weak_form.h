#pragma once

#include "fem/integrand.h"
#include "forms/formulation.h"

namespace pinncheck::fem {

/// Integrals over the domain and its boundary, against test functions.
struct WeakForm {
  CompiledIntegrand inside;
  /// One for each rule of the boundary, or none.
  std::vector<CompiledIntegrand> boundary = {};
  /// For a linear scalar problem with advection: `inside` with streamline upwinding, and the Péclet number
  /// above 1 of which a leaf takes it. It is consistent, and keeps a layer that is not yet resolved from
  /// polluting the whole domain.
  std::optional<std::pair<CompiledIntegrand, Tape>> upwind = {};
};

/// The problem's equations, upwinded for elements of `degree` where that applies. Degree 0 leaves them plain.
WeakForm weak_form(const forms::Formulation& formulation, int degree = 0);

/// The integral of source[c] * w[c] alone.
WeakForm load_form(const forms::Formulation& formulation, const Exprs& source);

} // namespace pinncheck::fem
