#pragma once

#include "proof/uniform_bound.h"

namespace pinncheck {

/// What is proven of a network. Where there is no upper bound, `warnings` says why.
struct Certificate {
  Enclosure residual;
  Enclosure boundary;
  Enclosure uniform_error;
  /// Those of the bound on `uniform_error`.
  std::vector<Hypothesis> hypotheses;
  std::vector<std::string> warnings;
};

/// Collective. `gap` is the wanted ratio of the bounds on each supremum of a residual.
Certificate certify_network(const Problem& problem, const Ansatz& ansatz, double gap, double seconds);

} // namespace pinncheck
