#pragma once

#include "proof/uniform_bound.h"

namespace pinncheck::proof {

/// What is proven of a network. Where there is no upper bound, `warnings` says why.
struct Certificate {
  enclosure::Enclosure residual;
  enclosure::Enclosure boundary;
  enclosure::Enclosure uniform_error;
  enclosure::Enclosure energy_error;
  /// Those of the bounds on the errors.
  std::vector<enclosure::Hypothesis> hypotheses;
  std::vector<std::string> warnings;
  bool is_interrupted = false;
};

/// Collective. `gap` is the wanted ratio of each pair of bounds. A stage that fails, or is interrupted,
/// leaves the bounds of the others as they are.
Certificate certify_network(const forms::Formulation& formulation, const problem::Ansatz& ansatz, double gap,
                            double seconds);

} // namespace pinncheck::proof
