#pragma once

#include "analysis/reference.h"

namespace pinncheck {

/// Collective. Differences between degrees do not show what a jump inside a cell does: all degrees may
/// short-circuit a thin layer alike. So the problem is solved again with each cut cell filled by its lowest
/// material, and by its highest, and the larger change is added to the reference's errors.
///
/// Returns a clause that says where the data jump inside a cell, or an empty one if they do nowhere.
std::string allow_for_cuts(const Problem& problem, const Measures& measures, Reference& reference);

} // namespace pinncheck
