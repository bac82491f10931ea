#pragma once

#include "fem/integrand.h"
#include "problem/problem.h"

namespace pinncheck {

/// Integrals over the domain and its boundary, against test functions.
struct WeakForm {
  Integrand inside;
  /// One for each rule of the boundary, or none.
  std::vector<Integrand> boundary = {};
  /// For a linear scalar problem with advection: `inside` with streamline upwinding, and the Péclet number
  /// above 1 of which a leaf takes it. It is consistent, and keeps a layer that is not yet resolved from
  /// polluting the whole domain.
  std::optional<std::pair<Integrand, Tape>> upwind = {};
};

/// The problem's equations, upwinded for elements of `degree` where that applies. Degree 0 leaves them plain.
WeakForm weak_form(const Problem& problem, int degree = 0);

/// The integral of source[c] * w[c] alone.
WeakForm load_form(const Problem& problem, const Exprs& source);

} // namespace pinncheck
