#pragma once

#include "expression/interval_arithmetic.h"
#include "expression/tape.h"
#include "mesh/mesh.h"

namespace pinncheck::problem {

using IntervalPoint = std::array<Interval, 3>;

/// The smallest box round some points.
IntervalPoint bounding_box(const std::vector<Point>& points);

/// Holds each expression's values for all coordinates in `x` and normals in `normal`, in a cell of these
/// regions. The expressions must not use the fields.
std::vector<Interval> enclose(const Tape& tape, const IntervalPoint& x, const IntervalPoint& normal,
                              const std::vector<int>& regions);

} // namespace pinncheck::problem
