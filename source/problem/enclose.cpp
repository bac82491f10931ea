#include "problem/enclose.h"

#include "support/containers.h"

namespace pinncheck::problem {

IntervalPoint bounding_box(const std::vector<Point>& points) {
  IntervalPoint box{points[0][0], points[0][1], points[0][2]};
  for (const Point& point : points)
    for (int axis = 0; axis < 3; ++axis)
      box[axis] = hull(box[axis], point[axis]);
  return box;
}

std::vector<Interval> enclose(const Tape& tape, const IntervalPoint& x, const IntervalPoint& normal,
                              const std::vector<int>& regions) {
  const auto values = tape.run<Interval>(1, [&](const Symbol& symbol, Interval* row) {
    switch (symbol.kind) {
    case Symbol::Kind::coordinate:
    case Symbol::Kind::limit:
    case Symbol::Kind::on_boundary:
    case Symbol::Kind::inside: *row = x[symbol.index]; break;
    case Symbol::Kind::normal: *row = normal[symbol.index]; break;
    case Symbol::Kind::region: *row = contains(regions, symbol.index) ? 1.0 : 0.0; break;
    default: *row = Interval::whole();
    }
  });
  return {values[0], values[0] + values.rows()};
}

} // namespace pinncheck::problem
