#pragma once

// The leading block of a saddle point problem, which its preconditioner inverts.

#include "forms/variational_problem.h"

namespace pinncheck::forms {

struct PrimalProblem {
  /// The equations of the components that are no multipliers, without the integrals that have a condition,
  /// and with zero Dirichlet values. Those components come first. The multipliers follow as data, which have
  /// no block.
  VariationalProblem problem;
  /// For each of its components, data included: that of the whole problem.
  std::vector<int> original_components = {};
};

/// `whole` must have Lagrange elements only, and no integral over interior faces.
PrimalProblem primal_problem(const VariationalProblem& whole);

} // namespace pinncheck::forms
