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

/// Collective. `operator_constants`, which is this with `Effort::all`.
OperatorConstants constants_with_effort(const Problem& problem, const ConstantsOptions& options,
                                        constants::Effort effort);

} // namespace pinncheck::api
