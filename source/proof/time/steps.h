#pragma once

/// From the steps of a solution to a surrogate, and from that to what a theorem makes of it. All functions
/// are collective.

#include "proof/reconstruction/best_surrogate.h"
#include "proof/time/time_majorant.h"

namespace pinncheck::proof {

/// Drafts whose steps fill the interval. The steps of a solution leave a gap of a few roundings where the
/// data switch. There they are shortened a little, and a step of its own, in which nothing changes, bridges
/// the gap.
std::vector<Draft> drafts_of(const TimeMajorant& majorant, const evolution::Steps& steps);

/// The majorant must outlive the result.
Surrogate reconstruct(const TimeMajorant& majorant, std::vector<Draft> drafts);

/// `precision` is as for `sizes_by_cell`.
Assessment assess(const TimeMajorant& majorant, const Surrogate& surrogate, double precision);

} // namespace pinncheck::proof
