#pragma once

#include "analysis/cut_cells.h"
#include "fem/forest.h"

namespace pinncheck {

/// The leaves within which an operator's coefficients jump. Its loads do not count.
struct OperatorCuts {
  /// This rank's.
  Cuts own = {};
  /// A point of one such leaf, on which all ranks agree. Empty if no rank has any.
  std::optional<Point> place = {};
};

/// Collective.
OperatorCuts find_operator_cuts(const Problem& problem, const Forest& forest);

/// Collective. Halves those leaves, as long as there will be no more than about `most_leaves`.
void grade_to_cuts(Forest& forest, const Problem& problem, double most_leaves);

} // namespace pinncheck
