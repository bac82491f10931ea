#pragma once

// Puts conclusions into the words of `Constants`: figures, verdicts, and a warning for each that is absent.

#include "constants/conclusions.h"
#include "constants/constants.h"

namespace pinncheck::constants {

/// For `Effort::alpha`.
Constants alpha_results(const Evidence& evidence, const Conclusion& alpha);

/// For `Effort::all`.
Constants all_results(const Evidence& evidence, const OperatorConclusions& found, const Conclusion& poincare,
                      const Conclusion& embedding);

/// A warning for an operator that degenerates, and is not seen to be coercive in a built-in norm.
std::string hint_at_weighted_norm(Norm norm);

/// For an operator that is not elliptic. `reason` is a sentence.
Constants results_without_ellipticity(Norm norm, const std::string& reason);

} // namespace pinncheck::constants
