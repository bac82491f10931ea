#pragma once

// The errors of a model of which only a table of predictions is known.

#include "reference/hp_loop.h"
#include "reference/predictions.h"

#include <pinncheck/verification.h>

namespace pinncheck::reference {

struct SampledErrors {
  /// For each field, with the norms of `Coverage::points`.
  std::vector<FieldErrors> errors;
  int n_points = 0;
  /// Empty with [exact]. The second is also empty with time.
  std::optional<ReferenceSummary> reference = {};
  std::optional<ComputedSolution> computed = {};
  /// With time: set if the solution ends early, so that later points were left out. It is a sentence.
  std::optional<std::string> cut_short = {};
  std::vector<std::string> warnings = {};
};

/// Collective. Compares with the solution at those points where `window` is not zero. Throws an InputError if
/// there are none, and a ComputationError if there is no solution.
SampledErrors compare_predictions(const forms::Formulation& formulation, const Predictions& predictions,
                                  Expr window);

} // namespace pinncheck::reference
