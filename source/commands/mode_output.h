#pragma once

// The eigenfunctions of `coercivity`: their pictures, and their values at the points of --at. Each has the
// norm 1, and is turned so that it is real and positive about where it is largest.

#include "commands/values_at_points.h"
#include "constants/constants.h"

namespace pinncheck::commands {

/// Collective. There must be a mode. The arguments must outlive the scene.
Scene scene_of_modes(const forms::Formulation& formulation, const constants::Constants& constants);

/// Collective. Sets `values`, and those of each entry of `modes` if the output has that list.
void add_mode_values(const forms::Formulation& formulation, const constants::Constants& constants,
                     const Points& points, CommandOutput& output);

} // namespace pinncheck::commands
