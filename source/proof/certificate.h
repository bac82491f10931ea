#pragma once

#include "proof/uniform_bound.h"

namespace pinncheck {

/// What is proven of a network. Where there is no upper bound, `warnings` says why.
struct Certificate {
  Enclosure residual;
  Enclosure boundary;
  Enclosure uniform_error;
  Enclosure energy_error;
  /// Those of the bounds on the errors.
  std::vector<Hypothesis> hypotheses;
  std::vector<std::string> warnings;
  bool is_interrupted = false;
};

/// Collective. `gap` is the wanted ratio of each pair of bounds. A stage that fails, or is interrupted,
/// leaves the bounds of the others as they are.
Certificate certify_network(const Problem& problem, const Ansatz& ansatz, double gap, double seconds);

} // namespace pinncheck
