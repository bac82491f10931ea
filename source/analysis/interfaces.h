#pragma once

#include "analysis/residuals.h"

namespace pinncheck {

/// The jump in the normal flux of `ansatz` where a coefficient or its own gradient jumps: the part of the
/// residual that no point inside a cell sees. One entry for each pair of regions, and one for all jumps of a
/// coefficient inside cells.
std::vector<Misfit> flux_jumps(const Problem& problem, const Regularity& regularity, const Ansatz& ansatz);

} // namespace pinncheck
