#pragma once

#include "fem/triangulation.h"
#include "measure/cut_cells.h"

namespace pinncheck::constants {

/// The leaves within which an operator's coefficients jump. Its loads do not count.
struct OperatorCuts {
  /// This rank's.
  measure::Cuts own = {};
  /// A point of one such leaf, on which all ranks agree. Empty if no rank has any.
  std::optional<Point> place = {};
};

/// Collective.
OperatorCuts find_operator_cuts(const forms::Formulation& formulation,
                                const fem::Triangulation& triangulation);

/// Collective. Halves those leaves, as long as there will be no more than about `most_leaves`.
void grade_to_cuts(fem::Triangulation& triangulation, const forms::Formulation& formulation,
                   double most_leaves);

} // namespace pinncheck::constants
