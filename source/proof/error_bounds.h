#pragma once

#include "fem/forest.h"
#include "fem/piecewise.h"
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
  /// If not empty: why a finer surrogate failed.
  std::string no_refinement;
};

/// Collective. The finite element solution of one degree, from which a surrogate is made. No bound relies on
/// its being right.
using AuxiliarySolver = std::function<Piecewise(const Problem&, const Forest&, int degree)>;
Piecewise auxiliary_solution(const Problem& problem, const Forest& forest, int degree);

/// Collective. Refines the surrogate until the bounds can meet the gap, or the time or the unknowns run out.
/// If a finer surrogate fails, the best so far serves. Throws Unproven if the problem admits neither bound.
ErrorBounds bound_errors(const Problem& problem, const ScalarModel& model, const Ansatz& ansatz,
                         const Stopping& stopping, const AuxiliarySolver& solver = auxiliary_solution);

} // namespace pinncheck
