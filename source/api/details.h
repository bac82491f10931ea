#pragma once

// The full results behind those public structs that hold only the main figures.

#include "constants/constants.h"
#include "loss_analysis/stability.h"

#include <pinncheck/loss_stability.h>
#include <pinncheck/operator_constants.h>

namespace pinncheck {

struct OperatorConstants::Details {
  constants::Constants constants;
  /// With time: the stationary problem that they are those of.
  std::optional<forms::Formulation> frozen;
};

struct LossStability::Details {
  /// `stability` refers to it.
  Problem problem;
  loss_analysis::Stability stability;
};

} // namespace pinncheck

namespace pinncheck::api {

/// All that the command can ask. The rest is as in CoercivityOptions.
struct ConstantsRequest {
  ConstantsOptions options = {};
  constants::Effort effort = constants::Effort::all;
  /// If not empty, the problem must have kept its mesh.
  std::string elements = {};
  int n_refinements = 0;
  std::optional<int> n_modes = {};
};

/// Collective. `operator_constants` is this with the defaults.
OperatorConstants requested_constants(const Problem& problem, const ConstantsRequest& request);

} // namespace pinncheck::api
