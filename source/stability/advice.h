#pragma once

#include "stability/stability.h"

namespace pinncheck {

/// Sentences on what dominates the loss and the bounds, and on what would help.
std::vector<std::string> advice_from(const Stability& found);

} // namespace pinncheck
