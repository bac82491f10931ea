#include "report/point_sampler.h"

#include "support/containers.h"

namespace pinncheck::report {

PointSampler::PointSampler(const problem::Problem& problem, const std::vector<std::vector<double>>& points,
                           const std::vector<Column>& columns)
    : coarse_mesh_(&problem.coarse_mesh), locations_(measure::locate(problem, points)),
      values_(count(points), n_components(columns)) {
  std::fill(values_[0], values_[values_.rows()], NAN);
  for (int row = 0; row < count(locations_); ++row)
    if (const std::optional<mesh::Location>& location = locations_[row])
      rows_by_time_[location->time.value_or(0)].push_back(row);
}

std::vector<double> PointSampler::times_until(double end) const {
  std::vector<double> times;
  for (const auto& [time, rows] : rows_by_time_)
    if (time <= end)
      times.push_back(time);
  return times;
}

void PointSampler::take(double time, const Drawing& drawing) {
  if (!rows_by_time_.contains(time))
    return;
  const std::vector<int>& rows = rows_by_time_.at(time);
  std::vector<mesh::Location> places;
  for (const int row : rows)
    places.push_back(locations_[row].value());
  const Table found =
      measure::values_at(*coarse_mesh_, drawing.active_cells, drawing.values, values_.points(), places);
  for (int k = 0; k < count(rows); ++k)
    std::copy_n(found[k], values_.points(), values_[rows[k]]);
}

} // namespace pinncheck::report
