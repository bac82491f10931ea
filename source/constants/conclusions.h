#pragma once

// What the evidence says of each constant. Discrete values are extrapolated, and then held against the limits
// that no space attains. These functions compute nothing new, and are not collective. Their errors are
// heuristic, and so are their signs, unless `Evidence::alpha_lower` is positive.
//
// alpha is the coercivity constant. A *figure* is an estimate that is accurate enough to be reported: see
// acceptance.h, which also says when one counts as zero.

#include "constants/evidence.h"

namespace pinncheck::constants {

/// By default nothing is known.
struct Conclusion {
  /// The best guess, even if it is no figure. The value or its error may be infinite.
  Estimate estimate = {0, HUGE_VAL};
  /// If `estimate` is no figure to report: a clause that says why.
  std::optional<std::string> absence = {};
  /// No finer space is needed, or none would help.
  bool is_settled = false;
  /// Empty if zero lies within the error. Only alpha and inf-sup have it.
  std::optional<bool> is_positive = {};
};

/// The constants that depend on the coefficients.
struct OperatorConclusions {
  Conclusion alpha = {};
  Conclusion continuity = {};
  Conclusion inf_sup = {};
};

/// `evidence.alphas` must have a value, here and for the next two.
Conclusion conclude_alpha(const Evidence& evidence);
/// A smaller alpha is zero to rounding and the eigensolver's accuracy.
double alpha_rounding(const Evidence& evidence);
/// Whether alpha is an eigenvalue below the limits that no space attains.
bool is_alpha_attained(const Evidence& evidence);
/// At a saddle point it is that of the constraint.
Conclusion conclude_inf_sup(const Evidence& evidence, const Conclusion& alpha);

Conclusion conclude_continuity(const Evidence& evidence);
Conclusion conclude_poincare(const Evidence& evidence);
/// For the result of `embedding_constant`.
Conclusion conclude_embedding(const Estimate& embedding);

} // namespace pinncheck::constants
