#pragma once

#include "problem/ansatz.h"

namespace pinncheck::enclosure {

/// Whether a network between its transforms is shown to be continuous within each region, in the sense of
/// expression/continuity.h. Each choice within the network must be between two values that agree where its
/// test changes, as in ReLU, ELU, abs, min and max.
bool is_continuous(const problem::Ansatz& ansatz);

} // namespace pinncheck::enclosure
