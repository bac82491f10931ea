#pragma once

#include "report/drawing.h"

#include <map>

namespace pinncheck::report {

/// Gathers the values of some columns at given points. With time, it is shown one drawing after another.
class PointSampler {
public:
  /// A point has the coordinates that the user knows, and then t if there is time.
  PointSampler(const problem::Problem& problem, const std::vector<std::vector<double>>& points,
               const std::vector<Column>& columns);

  /// Those of its points, rising, up to `end`.
  [[nodiscard]] std::vector<double> times_until(double end) const;
  /// Collective. Evaluates the drawing at the points that have this time, if any do. Without time it is zero.
  void take(double time, const Drawing& drawing);
  /// A row for each point. It holds NaN if the point is outside the domain, or has not been taken.
  [[nodiscard]] const Table& values() const { return values_; }

private:
  const mesh::CoarseMesh* coarse_mesh_;
  std::vector<std::optional<mesh::Location>> locations_;
  std::map<double, std::vector<int>> rows_by_time_;
  Table values_;
};

} // namespace pinncheck::report
