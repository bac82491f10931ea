#pragma once

#include "enclosure/unproven.h"
#include "proof/scalar_model.h"

namespace pinncheck::proof {

/// The energy norm is the quadratic form of a ScalarModel, with sigma and beta cut off at zero. These bounds
/// hold for all v that vanish where the values are given.
struct EnergyConstants {
  /// |grad v|^2 <= |||v|||^2 / diffusion.
  double diffusion = 0;
  /// The L2 norms of v over the domain and over the natural faces are at most these times |||v|||.
  double friedrichs = 0;
  double trace = 0;
  /// a(v, v) >= coercivity |||v|||^2.
  double coercivity = 1;
  /// In 1D: sup|v| <= embedding |||v|||. Else infinite.
  double embedding = HUGE_VAL;
  std::vector<enclosure::Hypothesis> hypotheses = {};
};

/// Throws Unproven if the operator is not proven to be coercive.
EnergyConstants energy_constants(const forms::Formulation& formulation, const ScalarModel& model);

} // namespace pinncheck::proof
