#pragma once

// Where an operator is coercive, as one definition or two run through their values.

#include "api/details.h"
#include "commands/constant_requirements.h"
#include "commands/sweep.h"

namespace pinncheck::commands {

/// What is asked of an operator at each value.
struct OperatorStudy {
  problem::ProblemFile file;
  api::ConstantsRequest request = {};
  std::vector<ConstantRequirement> requirements = {};
};

/// Collective. A table of the constants, and the values at which coercivity is lost.
void run_coercivity_sweep(const OperatorStudy& study, const Sweep& sweep, CommandOutput& output);

/// Collective. alpha on a grid, and where the grid's lines cross the edge of the set on which it is positive.
void run_coercivity_map(const OperatorStudy& study, const std::array<Sweep, 2>& sweeps,
                        CommandOutput& output);

} // namespace pinncheck::commands
