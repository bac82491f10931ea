#pragma once

// The classical a posteriori bound for a network U with the error e: from its weak residual, through the
// operator's inf-sup constant beta, to its error.
//
// Let z be the function of smallest norm with the Dirichlet values of e. Then e - z is a test function, and
//
//   |e| <= |z| + |v -> a(U - z, v) - l(v)|_* / beta.

#include "constants/constants.h"
#include "reference/verifier.h"

namespace pinncheck::loss_analysis {

/// The terms of that bound, the *chain* from the residual to the error, in `forms::NaturalNorm`. All are
/// estimates.
struct ErrorChain {
  /// "h1" or "hcurl".
  std::string norm;
  /// |z|
  double lifting = 0;
  /// |v -> a(U - z, v) - l(v)|_*. It is taken over a finite element space, and so from below.
  double dual_norm = 0;
  /// A nonlinear problem is linearised at the network.
  constants::Constants constants = {};
  /// Empty if the constants do not show the problem to be well posed.
  std::optional<double> bound = {};
  /// Sentences on how to read the figures.
  std::vector<std::string> notes = {};
};

/// Collective. `verifier` must have a solution, and `formulation` no obstacle. Throws a ComputationError
/// if the weak residual is not finite, or a solver fails.
ErrorChain follow_chain(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                        const reference::Verifier& verifier);

} // namespace pinncheck::loss_analysis
