#include "numerics/point.h"

#include <fmt/format.h>

namespace pinncheck::inline numerics {
namespace {

/// Mesh generators leave rounding errors such as 1e-13 in a coordinate that is meant to be zero. One below
/// this fraction of the point's length is shown as 0: that is well above those errors, and well below the
/// last digit shown of the largest coordinate.
constexpr double negligible_fraction = 1e-9;

} // namespace

Point point_at(const std::vector<double>& coordinates) {
  Point point;
  for (std::size_t axis = 0; axis < coordinates.size(); ++axis)
    point.at(axis) = coordinates[axis];
  return point;
}

std::string describe(const Point& point, int dim) {
  Point shown = point;
  for (double& coordinate : shown)
    if (std::abs(coordinate) <= negligible_fraction * length(point))
      coordinate = 0;
  return fmt::format("({:.5g})", fmt::join(shown.begin(), shown.begin() + dim, ", "));
}

std::vector<double> coordinates_of(const Point& point, double time, const Variables& variables) {
  std::vector<double> coordinates = coordinates_of(point, variables.named_axes());
  if (variables.has_time)
    coordinates.push_back(time);
  return coordinates;
}

std::string describe(const Point& point, double time, const Variables& variables) {
  if (!variables.has_time)
    return describe(point, variables.space);
  const std::string place = variables.has_domain ? describe(point, variables.space) + ", " : "";
  return fmt::format("{}t = {:.5g}", place, time);
}

} // namespace pinncheck::inline numerics
