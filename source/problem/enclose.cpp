#include "problem/enclose.h"

#include "support/assertions.h"
#include "support/containers.h"

namespace pinncheck::problem {

IntervalPoint bounding_box(const std::vector<Point>& points) {
  PINNCHECK_ASSERT(!points.empty(), "a bounding box needs a point");
  IntervalPoint bounds{points[0][0], points[0][1], points[0][2]};
  for (const Point& point : points)
    for (int axis = 0; axis < 3; ++axis)
      bounds[axis] = hull(bounds[axis], point[axis]);
  return bounds;
}

std::vector<Interval> enclose(const Tape& tape, const IntervalPoint& x, const IntervalPoint& normal,
                              const std::vector<int>& regions, const FurtherRanges& further) {
  const BasicTable<Interval> values = tape.run<Interval>(1, [&](const Symbol& symbol, Interval* value) {
    *value = Interval::whole();
    switch (symbol.kind) {
    case Symbol::Kind::coordinate:
    case Symbol::Kind::limit:
    case Symbol::Kind::on_boundary:
    case Symbol::Kind::inside: *value = x[symbol.index]; break;
    case Symbol::Kind::normal:
      *value = symbol.partial.empty() ? normal[symbol.index] : Interval::whole();
      break;
    case Symbol::Kind::region: *value = contains(regions, symbol.index) ? 1.0 : 0.0; break;
    case Symbol::Kind::time: *value = further.time; break;
    case Symbol::Kind::field:
      if (symbol.partial.empty() && symbol.index >= 0 && symbol.index < count(further.values))
        *value = further.values[symbol.index];
      break;
    case Symbol::Kind::parameter:
    case Symbol::Kind::cell_size:
    case Symbol::Kind::output:
    case Symbol::Kind::test_function: break;
    }
  });
  // With one point, the rows follow each other in memory.
  return {values[0], values[0] + values.rows()};
}

} // namespace pinncheck::problem
