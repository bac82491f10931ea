#pragma once

#include "expression/expr.h"

namespace pinncheck::forms {

/// One scalar equation as -div(flux) + source = 0, with first derivatives of the fields at most.
struct FluxSplit {
  Exprs flux;
  Expr source;
  /// What multiplied each term of second order from outside its `div`.
  Exprs outer_factors = {};
};

struct SplitRules {
  int dim = 1;
  /// The components whose gradient goes into the flux, as a pressure's does.
  std::vector<int> multipliers = {};
  /// If not negative, the first of `dim` components whose mixed derivatives are split as in curl(curl(.)).
  /// Other mixed derivatives are split evenly.
  int curl_field = -1;
};

/// `div` keeps its flux, and bare second derivatives join it by the product rule. An equation with no second
/// derivative has no flux. Throws a ComputationError if the equation has no such form.
FluxSplit split_flux(Expr residual, const SplitRules& rules);

} // namespace pinncheck::forms
