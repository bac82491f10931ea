#pragma once

/// All that `pinncheck certify` proves of a network: it runs each theorem that applies, and intersects their
/// bounds. common/theorem.h says how to add one.

#include "forms/formulation.h"
#include "problem/ansatz.h"
#include "proof/common/figures.h"
#include "proof/common/residual_bounds.h"

namespace pinncheck::proof {

/// Where an upper bound is infinite, or two bounds are further apart than was asked, `warnings` says why.
struct Certificate {
  /// The suprema of residual_bounds.h.
  enclosure::Enclosure residual;
  enclosure::Enclosure boundary;
  std::optional<enclosure::Enclosure> initial;
  /// One for each of `figures_of`.
  std::vector<std::pair<Figure, enclosure::Enclosure>> errors;
  /// The largest sup|e| of any field, and |||e||| in the norm of energy_constants.h.
  enclosure::Enclosure uniform_error;
  enclosure::Enclosure energy_error;
  /// Those of the bounds on the errors, each once.
  std::vector<enclosure::Hypothesis> hypotheses;
  /// By its key in JSON: why a figure has no upper bound, as a clause.
  std::map<std::string, std::string> why_unbounded;
  std::vector<std::string> warnings;
  bool is_interrupted = false;

  /// That of the figure with this key, which must exist.
  [[nodiscard]] const enclosure::Enclosure& error(const std::string& key) const;
};

/// Collective. `gap` > 1 is the wanted ratio of each pair of bounds. After `seconds`, searches stop with the
/// bounds that they have. A stage that fails, or is interrupted, leaves the bounds of the others as they are.
/// Throws only an InputError.
Certificate certify_network(const forms::Formulation& formulation, const problem::Ansatz& ansatz, double gap,
                            double seconds);

} // namespace pinncheck::proof
