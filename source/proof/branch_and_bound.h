#pragma once

#include "proof/enclosed_formula.h"

#include <chrono>

namespace pinncheck {

/// Two proven bounds on a number that is not negative.
struct Enclosure {
  double lower = 0;
  /// Infinite if none was found.
  double upper = HUGE_VAL;
  /// Where the upper bound is largest.
  Point at = {};
  /// The patches that were looked at.
  long long patches = 0;
};

/// When to stop. The bounds hold whenever that is.
struct Stopping {
  /// The wanted ratio of the two bounds.
  double gap = 1.02;
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
};

/// The formula that holds on a patch.
using FormulaOn = std::function<const EnclosedFormula&(const Patch&)>;

/// Collective. The supremum of the Euclidean length of the formula's rows. Every rank gives all `patches`.
Enclosure enclose_supremum(const Domain& domain, const std::vector<Patch>& patches, const FormulaOn& formula,
                           const Stopping& stopping);

/// Collective. Their L2 norm over the domain.
Enclosure enclose_l2(const Domain& domain, const EnclosedFormula& formula, const Stopping& stopping);

} // namespace pinncheck
