#pragma once

// Plain interval arithmetic on expressions of position. It is cheap, and overestimates in proportion to the
// size of the box. The sharper Taylor models are in enclosure/.

#include "expression/interval_arithmetic.h"
#include "expression/tape.h"
#include "mesh/mesh.h"

namespace pinncheck::problem {

/// An axis-parallel box, as one interval for each coordinate.
using IntervalPoint = std::array<Interval, 3>;

/// The smallest box that contains `points`, which must not be empty.
IntervalPoint bounding_box(const std::vector<Point>& points);

/// For each expression of `tape`, an interval that contains its values for all positions in `x` and all
/// normals in `normal`, in a cell that belongs to the regions with these ids. Every other symbol, such as a
/// field or the time, counts as any real number.
std::vector<Interval> enclose(const Tape& tape, const IntervalPoint& x, const IntervalPoint& normal,
                              const std::vector<int>& regions);

} // namespace pinncheck::problem
