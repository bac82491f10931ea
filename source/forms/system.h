#pragma once

// The equations of a problem as a list of scalar ones: as they were typed, or with some components
// eliminated.

#include "problem/problem.h"

namespace pinncheck::forms {

/// An equation for one component, with its point loads as `problem::Equation` has them.
struct ScalarEquation {
  Expr residual;
  /// Where it stands in the problem file.
  std::string place;
};

/// The equations that are to be solved, one for each component.
struct System {
  /// That of an eliminated component is zero.
  std::vector<ScalarEquation> equations;
  /// By component: its formula in those that are not eliminated.
  std::map<int, Expr> eliminated = {};
  /// The components of a vector whose curl(curl(v)) has become a Laplacian: see incompressibility.h.
  std::vector<int> former_curl_components = {};
};

/// The equations as they were typed.
System typed_system(const problem::Problem& problem);

/// `expression` with formulas in place of the `eliminated` components. Their derivatives are divergence
/// terms.
Expr with_eliminated(Expr expression, const std::map<int, Expr>& eliminated);

} // namespace pinncheck::forms
