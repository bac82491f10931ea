#pragma once

#include "reference/norms.h"
#include "reference/reference.h"

namespace pinncheck::reference {

/// Collective. Differences between degrees do not show what a jump inside a cell does: all degrees may
/// short-circuit a thin layer alike. So the problem is solved again with each cut cell filled by its lowest
/// material, and by its highest, and the larger change is added to the reference's errors.
///
/// Returns a clause that says where the data jump inside a cell, or an empty one if they do nowhere.
std::string allow_for_cuts(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                           Reference& reference);

/// Where cells are cut, a figure that is hardly above its uncertainty may belong to quite another solution.
/// Such figures are taken out. `cut` is what `allow_for_cuts` gave.
void withhold_if_cut(const std::string& cut, std::vector<QuantityErrors>& errors);

} // namespace pinncheck::reference
