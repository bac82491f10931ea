#pragma once

#include "proof/branch_and_bound.h"
#include "proof/unproven.h"

namespace pinncheck {

/// A hypothesis of a proof, and how it was established.
struct Hypothesis {
  std::string claim;
  std::string evidence;
};

/// The maximum principle's bound: sup|error| <= sup|misfit| + min(from_l2 |r|_L2, from_supremum sup|r|),
/// with r the residual and the misfit that of the values on the boundary.
struct UniformConstants {
  double from_l2 = 0;
  double from_supremum = 0;
  std::vector<Hypothesis> hypotheses = {};
};

/// The constants come from comparing with the ball of the same volume (Talenti's symmetrisation).
/// Throws Unproven if a hypothesis fails.
UniformConstants uniform_constants(const Problem& problem, const Ansatz& ansatz);

} // namespace pinncheck
