#include "report/curves.h"

#include "plotting/plot.h"
#include "report/scales.h"
#include "report/text_table.h"
#include "support/containers.h"

#include <numeric>

namespace pinncheck::report {
namespace {

/// What a line's points are plotted against: the one coordinate that changes, or else the distance in space.
struct Abscissa {
  std::string name;
  double from = 0;
  double to = 0;
};

Abscissa abscissa_of(const Line& line, const Variables& variables) {
  std::vector<Abscissa> changing;
  double distance = 0;
  for (int k = 0; k < count(line.from); ++k) {
    if (line.from[k] != line.to[k])
      changing.push_back({variables.name(variables.first_named() + k), line.from[k], line.to[k]});
    if (k < variables.named_axes())
      distance = std::hypot(distance, line.to[k] - line.from[k]);
  }
  return changing.size() == 1 ? changing[0] : Abscissa{"distance along the line", 0, distance};
}

/// Where the column is worst, if that is on a line along one coordinate.
std::optional<double> mark_on(const Line& line, const Column& column, const Variables& variables) {
  if (!column.worst)
    return std::nullopt;
  const std::vector<double> worst = coordinates_of(*column.worst, column.worst_time.value_or(0), variables);
  std::optional<double> mark;
  for (int k = 0; k < count(worst); ++k) {
    const auto [least, largest] = std::minmax(line.from[k], line.to[k]);
    if (worst[k] < least || worst[k] > largest || (mark && least < largest))
      return std::nullopt;
    if (least < largest)
      mark = worst[k];
  }
  return mark;
}

plotting::Series series_of(const Abscissa& abscissa, const std::vector<double>& values) {
  plotting::Series series{.label = "", .style = plotting::Series::Style::line};
  for (int k = 0; k < count(values); ++k)
    series.points.emplace_back(std::lerp(abscissa.from, abscissa.to, k / (count(values) - 1.0)), values[k]);
  return series;
}

std::vector<plotting::Plot> plots_along(const Line& line, const Table& values,
                                        const std::vector<PlacedColumn>& field, int component,
                                        const Variables& variables) {
  using plotting::Scale;
  const Abscissa abscissa = abscissa_of(line, variables);
  const std::string name = one_line(field[0].column.name_of_component(component));
  std::vector<plotting::Plot> plots;
  for (const auto& [column, first] : field) {
    std::vector<double> ordinates;
    for (int point = 0; point < values.rows(); ++point)
      ordinates.push_back(values[point][first + component]);
    const bool is_logarithmic = column.is_deviation() && logarithmic_range(ordinates);
    if (is_logarithmic)
      std::ranges::transform(ordinates, ordinates.begin(), [](double value) { return std::abs(value); });
    plotting::Series series = series_of(abscissa, ordinates);
    if (column.kind == "reference" && !plots.empty()) {
      // The network is dashed and lies on top, so that both show where they agree.
      plotting::Plot& shared = plots.back();
      shared.title = title_of(name, "", line.name);
      series.label = column.kind;
      shared.series = {series, {"network", plotting::Series::Style::dashed, shared.series[0].points}};
      continue;
    }
    plots.push_back({.title = title_of(name, column.kind, line.name),
                     .x_label = abscissa.name,
                     .y_label = label_of(name, column, is_logarithmic),
                     .x_scale = Scale::linear,
                     .y_scale = is_logarithmic ? Scale::logarithmic : Scale::linear,
                     .series = {series},
                     .mark = mark_on(line, column, variables)});
  }
  return plots;
}

} // namespace

std::vector<plotting::Figure> curves_along(const Line& line, const Table& values,
                                           const std::vector<Column>& columns, const Variables& variables) {
  std::vector<plotting::Figure> figures;
  for (const std::vector<PlacedColumn>& field : by_field(columns))
    for (const int component : components_to_show(field, values, variables.space))
      for (const plotting::Plot& plot : plots_along(line, values, field, component, variables))
        figures.push_back(plotting::to_figure(
            group_of(field, field[0].column.name_of_component(component), line.name), plot));
  return figures;
}

} // namespace pinncheck::report
