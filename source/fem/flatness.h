#pragma once

#include "mesh/patch.h"

namespace pinncheck {

/// Collective. The share of the leaves that are far thinner than they are long.
double flat_share(const Domain& domain, const std::vector<Patch>& leaves);

} // namespace pinncheck
