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

/// The ranges of the time, and of the values of the first few components of the fields.
struct FurtherRanges {
  Interval time = Interval::whole();
  std::vector<Interval> values = {};
};

/// For each expression of `tape`, an interval that contains its values for all positions in `x` and all
/// normals in `normal`, in a cell that belongs to the regions with these ids. Every symbol without a range
/// counts as any real number.
std::vector<Interval> enclose(const Tape& tape, const IntervalPoint& x, const IntervalPoint& normal,
                              const std::vector<int>& regions, const FurtherRanges& further = {});

} // namespace pinncheck::problem
