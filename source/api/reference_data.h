#pragma once

// What stands behind the public Reference. The commands draw their pictures from it.

#include "reference/any_verifier.h"

#include <pinncheck/reference.h>

namespace pinncheck {

struct Reference::Data {
  Data(Problem posed, ReferenceOptions given);

  /// Collective. The network as it is compared. It is looked up if `refine_for` has just prepared it.
  [[nodiscard]] reference::Approximation approximation_of(const Network& network) const;

  Problem problem;
  ReferenceOptions options;
  reference::AnyVerifier verifier;

  /// What `refine_for` was last given.
  std::vector<Network> networks;
  std::vector<reference::Approximation> approximations;
  std::vector<Norm> norms;

  /// The estimate of the coercivity constant, once it has been asked for.
  struct KeptCoercivity {
    CoarseCoercivity coercivity;
    std::vector<std::string> warnings;
    /// The number of cycles of the computed solution that it was linearised at; zero if it depends on none.
    int n_cycles = 0;
  };
  mutable std::optional<KeptCoercivity> kept_coercivity;
};

} // namespace pinncheck

namespace pinncheck::api {

/// The expression of --within: not zero where errors are measured. It is 1 for an empty text. Throws an
/// InputError unless it is a scalar in the coordinates that holds somewhere.
Expr read_window(const forms::Formulation& formulation, const std::string& text);

/// Collective. `Reference::refine_for`, but if there is no solution it leaves the reason to the
/// verifications: their residuals are still worth having.
void refine_if_solvable(Reference& reference, const std::vector<Network>& networks,
                        const std::vector<Norm>& norms = {});

} // namespace pinncheck::api
