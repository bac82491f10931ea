#pragma once

#include "constants/constants.h"
#include "reference/verification.h"

namespace pinncheck::loss_analysis {

/// From the weak residual to the error, in the problem's own norm: H1 or H(curl), and L2 for a multiplier.
/// All figures are estimates.
struct ErrorChain {
  std::string norm;
  /// The norm of the least function z with the error's values on the boundary.
  double lifting = 0;
  /// That of v -> a(U - z, v) - l(v), over a finite element space, and so from below.
  double dual_norm = 0;
  /// A nonlinear problem is linearised at the network.
  constants::Constants constants = {};
  /// Empty if the constants do not show the problem to be well posed.
  std::optional<double> bound = {};
  /// On how to read the figures.
  std::vector<std::string> notes = {};
};

/// Collective. `verification` must have a solution. Its forest may be refined.
ErrorChain follow_chain(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                        const reference::JointVerification& verification);

} // namespace pinncheck::loss_analysis
