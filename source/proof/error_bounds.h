#pragma once

#include "proof/uniform_bound.h"

namespace pinncheck {

/// Enclosures of a network's error, as its distance from a surrogate plus or minus the surrogate's own error.
struct ErrorBounds {
  Enclosure energy;
  Enclosure uniform;
  /// If not empty: why that one has no upper bound.
  std::string no_energy;
  std::string no_uniform;
  std::vector<Hypothesis> hypotheses;
};

/// Collective. Refines the surrogate until the bounds can meet the gap, or the time or the unknowns run out.
/// Throws Unproven if the problem admits neither bound.
ErrorBounds bound_errors(const Problem& problem, const ScalarModel& model, const Ansatz& ansatz,
                         const Stopping& stopping);

} // namespace pinncheck
