#pragma once

// A convergence study: each constant is computed in ever finer spaces, until it is settled or the spaces grow
// too large.

#include "constants/evidence.h"
#include "constants/spaces.h"

namespace pinncheck::constants {

/// What is to be studied.
struct Study {
  const forms::Formulation& formulation;
  Norm norm = Norm::h1;
  /// Where a nonlinear problem is linearised.
  fem::FieldFunction state = {};
  Effort effort = Effort::all;
  /// Whether `formulation` has its cut cells filled: see operator_cuts.h. Its constants only set an
  /// uncertainty, so they get a looser goal, and those that no coefficient enters are left out.
  bool is_filled = false;
};

/// Collective. What is known before any matrix is assembled, except for the poles.
Evidence prior_evidence(const Study& study, const std::vector<mesh::Subcell>& active_cells);

/// Collective. Adds to `prior` the values in a sequence of spaces that starts on the present cells. For
/// `Effort::coarse_estimate` that is one space.
Evidence gather_evidence(const Study& study, Evidence prior, Spaces& spaces);

} // namespace pinncheck::constants
