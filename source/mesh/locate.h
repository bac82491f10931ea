#pragma once

#include "mesh/patch.h"

#include <optional>

namespace pinncheck {

/// A point in the unit coordinates of a box.
struct Location {
  int box = 0;
  Point unit = {};
};

/// Where each point lies; nothing for a point outside. One that misses the domain by no more than the
/// rounding of printed coordinates is moved onto the boundary.
std::vector<std::optional<Location>> locate(const Domain& domain, const std::vector<Point>& points);

} // namespace pinncheck
