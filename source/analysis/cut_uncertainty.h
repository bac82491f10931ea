#pragma once

#include "analysis/norms.h"
#include "analysis/reference.h"

namespace pinncheck {

/// Collective. Differences between degrees do not show what a jump inside a cell does: all degrees may
/// short-circuit a thin layer alike. So the problem is solved again with each cut cell filled by its lowest
/// material, and by its highest, and the larger change is added to the reference's errors.
///
/// Returns a clause that says where the data jump inside a cell, or an empty one if they do nowhere.
std::string allow_for_cuts(const Problem& problem, const Measures& measures, Reference& reference);

/// Where cells are cut, a figure that is hardly above its uncertainty may belong to quite another solution.
/// Such figures are taken out. `cut` is what `allow_for_cuts` gave.
void withhold_if_cut(const std::string& cut, std::vector<QuantityErrors>& errors);

} // namespace pinncheck
