#pragma once

#include "commands/command.h"

namespace pinncheck::commands {

/// Collective. For a run of `verify`, whose problem `file` has the learned values: adds the best fit beside
/// them, or a warning that says why there is none. It does nothing if there are no unknowns.
void add_fit_beside(const problem::ProblemFile& file, CommandOutput& output);

} // namespace pinncheck::commands
