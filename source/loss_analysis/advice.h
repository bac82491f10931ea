#pragma once

#include "loss_analysis/stability.h"

namespace pinncheck::loss_analysis {

/// Sentences on what dominates the loss and the bounds, and on what would help.
std::vector<std::string> advice_from(const Stability& found);

} // namespace pinncheck::loss_analysis
