#pragma once

#include "enclosure/branch_and_bound.h"
#include "forms/formulation.h"

namespace pinncheck::loss_analysis {

/// A bound on the largest error, as the sum of what the boundary and the interior add.
struct UniformBound {
  double from_boundary = 0;
  double from_interior = 0;
  std::string formula = {};
  /// Those of the formula, by name.
  std::vector<std::pair<std::string, double>> constants = {};

  [[nodiscard]] double value() const { return rounded_up(from_boundary + from_interior); }
};

/// Collective. It holds if the equation's residual is at most `supremum`, and its mean square over the domain
/// at most `mean_square`. Throws Unproven if a hypothesis fails.
UniformBound uniform_bound(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                           double supremum, double mean_square, const enclosure::Stopping& stopping);

} // namespace pinncheck::loss_analysis
