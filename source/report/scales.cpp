#include "report/scales.h"

#include "report/text_table.h"

#include <cmath>

namespace pinncheck::report {

std::optional<Interval> logarithmic_range(const std::vector<double>& values) {
  // Beyond this ratio, half of a linear picture would lie within two or three shades of zero.
  constexpr double least_peak_over_median = 50;
  // The range reaches this far below the median.
  constexpr double below_median = 0.1;
  std::vector<double> sizes;
  for (const double value : values)
    if (std::isfinite(value) && value != 0)
      sizes.push_back(std::abs(value));
  if (sizes.empty())
    return std::nullopt;
  const auto median = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, median);
  const double peak = std::ranges::max(sizes);
  if (peak < least_peak_over_median * *median)
    return std::nullopt;
  return Interval(std::max(below_median * *median, least_fraction_shown * peak), peak);
}

std::string title_of(const std::string& name, const std::string& kind, const std::string& place) {
  return one_line(name) + (kind.empty() ? "" : ", " + kind) + (place.empty() ? "" : " " + place);
}

std::string label_of(const std::string& name, const Column& column, bool is_magnitude) {
  const std::string label = column.is_deviation() ? column.kind : one_line(name);
  return is_magnitude ? "|" + label + "|" : label;
}

std::string group_of(const std::vector<PlacedColumn>& field, const std::string& name,
                     const std::string& place) {

  return title_of(field.size() == 1 ? "Fields" : name, "", place);
}

} // namespace pinncheck::report
