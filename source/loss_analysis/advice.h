#pragma once

#include "loss_analysis/stability.h"

/// Turns the figures of a stability analysis into advice for the user.
namespace pinncheck::loss_analysis {

/// One to five sentences or pairs of them, on what dominates the loss and the bounds, and on what would help.
std::vector<std::string> advice_from(const Stability& stability);

} // namespace pinncheck::loss_analysis
