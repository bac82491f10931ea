#pragma once

// Brings one scalar equation into divergence form.

#include "expression/expr.h"

#include <optional>

namespace pinncheck::forms {

/// One scalar equation as -div(flux) + source = 0. Neither holds a second derivative of a field.
struct FluxSplit {
  /// One entry for each axis.
  Exprs flux;
  Expr source;
  /// The variable factors that the product rule has moved into the flux.
  Exprs outer_factors = {};
  /// Whether the source holds the piecewise derivative of an operand that may jump.
  bool is_piecewise = false;
  /// From `split_moment` alone.
  Exprs moment = {};
};

/// The choices that an equation leaves open. They decide what its natural condition is.
struct SplitOptions {
  int dim = 1;
  /// The components whose gradient goes into the flux, as a pressure's does.
  std::vector<int> multipliers = {};
  /// The first of `dim` components whose mixed derivatives are split as in curl(curl(.)). Any other mixed
  /// derivative is split evenly between its two axes.
  std::optional<int> first_curl_component = {};
};

/// A `div` keeps its flux, and a bare second derivative joins it. A factor a in front of either moves inside
/// by the product rule, a d(f)/dx = d(a f)/dx - f da/dx. An equation with no second derivative has no flux.
/// Throws a ComputationError if the equation has no such form.
FluxSplit split_flux(Expr residual, const SplitOptions& options);

} // namespace pinncheck::forms
