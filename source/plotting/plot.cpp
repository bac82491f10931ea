#include "plotting/plot.h"

#include "plotting/axis.h"
#include "plotting/csv.h"
#include "support/containers.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <ranges>

// The numbers in this file set the look alone, and are a matter of taste.
namespace pinncheck::plotting {
namespace {

constexpr double plot_width = 250;
constexpr double plot_height = 190;

/// Okabe and Ito's colours, which all kinds of colour vision tell apart.
constexpr std::array<const char*, max_series> series_colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                             "#e69f00", "#56b4e9", "#000000", "#999999"};

bool is_logarithmic(Scale scale, std::vector<double> values) {
  if (scale == Scale::linear || scale == Scale::logarithmic || values.empty())
    return scale == Scale::logarithmic;
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  const double least = values.front();
  const double largest = values.back();
  if (least <= 0)
    return false;
  if (scale == Scale::automatic || count(values) < 3)
    return largest > 15 * least;
  // Even steps have their median at the arithmetic mean of the ends, and logarithmic ones at the geometric
  // mean.
  const double median = (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
  return largest > 4 * least && median < (std::sqrt(least * largest) + (least + largest) / 2) / 2;
}

/// It keeps the values off the frame, and has a length even if they are all alike or there are none.
Axis axis_round(const std::string& name, std::vector<double> values, bool is_logarithmic) {
  constexpr double relative_margin = 0.04;
  // Values that differ by less are shown as one, so that rounding does not look like a feature.
  constexpr double relative_resolution = 1e-9;
  // Sizes beyond this, or below its inverse, would overflow on the way to the ticks.
  constexpr double largest_size = 1e280;
  for (double& value : values)
    value = is_logarithmic ? std::log10(std::min(value, largest_size))
                           : std::clamp(value, -largest_size, largest_size);
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty())
    values = {0};
  const auto [low, high] = std::ranges::minmax(values);
  double margin = relative_margin * (high - low);
  if (is_logarithmic) {
    margin = high - low > relative_resolution ? margin : 0.5;
    const double least = std::max(std::pow(10, low - margin), 1 / largest_size);
    return {name, least, std::max(std::pow(10, high + margin), least * (1 + relative_resolution)), true};
  }
  if (high - low <= relative_resolution * std::abs(low) + 1 / largest_size)
    margin = std::abs(low) < 1 / largest_size ? 1 : std::abs(low) / 10;
  return {name, low - margin, high + margin};
}

/// About its middle, unless it is that long already.
void widen_to(Axis& axis, double span) {
  const double margin = std::max(0.0, span - (axis.high - axis.low)) / 2;
  axis.low -= margin;
  axis.high += margin;
}

Axes axes_of(const Plot& plot) {
  std::vector<double> xs;
  std::vector<double> ys;
  std::vector<double> ends_of_bars;
  for (const Series& series : plot.series)
    for (int k = 0; k < count(series.points); ++k) {
      const auto [x, y] = series.points[k];
      if (!std::isfinite(x) || !std::isfinite(y))
        continue;
      xs.push_back(x);
      ys.push_back(y);
      if (!series.deviations.empty())
        append(ends_of_bars, {y - series.deviations[k], y + series.deviations[k]});
    }
  const bool has_logarithmic_y = is_logarithmic(plot.y_scale, ys);
  append(ys, ends_of_bars);
  Axis horizontal = axis_round(plot.x_label, xs, is_logarithmic(plot.x_scale, xs));
  Axis vertical = axis_round(plot.y_label, ys, has_logarithmic_y);
  if (plot.has_equal_scales) {
    widen_to(horizontal, (vertical.high - vertical.low) * plot_width / plot_height);
    widen_to(vertical, (horizontal.high - horizontal.low) * plot_height / plot_width);
  }
  return {horizontal, vertical, plot_width, plot_height};
}

/// A curve through the pixels, with a gap at each one that is not finite.
std::string svg_curve(const std::vector<Pixel>& pixels, Series::Style style, const char* colour) {
  std::string path;
  std::string dots;
  bool follows_gap = true;
  for (const Pixel& pixel : pixels) {
    if (!std::isfinite(pixel.x + pixel.y)) {
      follows_gap = true;
      continue;
    }
    path += fmt::format("{}{:.2f} {:.2f}", follows_gap ? 'M' : 'L', pixel.x, pixel.y);
    follows_gap = false;
    if (style == Series::Style::marked || style == Series::Style::dots)
      dots += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.6" fill="{}"/>)", pixel.x, pixel.y, colour);
  }
  if (style == Series::Style::dots)
    return dots;
  const char* dashes = style == Series::Style::dashed ? R"( stroke-dasharray="5 4")" : "";
  return fmt::format(
      R"(<path d="{}" fill="none" stroke="{}" stroke-width="1.6" stroke-linejoin="round"{}/>{})", path,
      colour, dashes, dots);
}

/// A bar that reaches below zero ends at the frame of a logarithmic plot.
std::string svg_bars(const Series& series, const Axes& axes, const char* colour) {
  std::string svg;
  for (int k = 0; k < count(series.deviations); ++k) {
    const auto [x, y] = series.points[k];
    const Pixel top = axes.pixel_of(x, y + series.deviations[k]);
    if (std::isfinite(top.x + top.y))
      svg += svg_line(axes.pixel_of(x, std::max(y - series.deviations[k], axes.vertical.low)), top,
                      fmt::format(R"(stroke="{}")", colour));
  }
  return svg;
}

/// One line of the legend: a short piece of the curve, and its label.
std::string svg_legend_entry(const Series& series, const char* colour, double baseline) {
  constexpr double curve_start = 30;
  constexpr double curve_end = 52;
  constexpr double label_start = 60;
  const double y = baseline - 4;
  const std::vector<Pixel> pixels = series.style == Series::Style::dots
                                        ? std::vector<Pixel>{{(curve_start + curve_end) / 2, y}}
                                        : std::vector<Pixel>{{curve_start, y}, {curve_end, y}};
  return svg_curve(pixels, series.style, colour) +
         svg_text({label_start, baseline}, escaped(series.label), TextAnchor::start);
}

/// Enough to tell apart the points of any curve that can be seen, even far from the origin.
constexpr int plot_digits = 12;

std::string csv_by_columns(const Plot& plot) {
  std::vector<std::string> cells{csv_text(plot.x_label)};
  for (const Series& series : plot.series)
    cells.push_back(csv_text(series.label.empty() ? plot.y_label : series.label));
  std::string csv = csv_row(cells);
  for (int k = 0; k < count(plot.series[0].points); ++k) {
    cells = {csv_number(plot.series[0].points[k].first, plot_digits)};
    for (const Series& series : plot.series)
      cells.push_back(csv_number(series.points[k].second, plot_digits));
    csv += csv_row(cells);
  }
  return csv;
}

std::string csv_of(const Plot& plot) {
  const auto has_bars = [](const Series& series) { return !series.deviations.empty(); };
  const auto shares_x = [&](const Series& series) {
    return std::ranges::equal(std::views::keys(series.points), std::views::keys(plot.series[0].points));
  };
  const bool has_any_bars = std::ranges::any_of(plot.series, has_bars);
  if (!plot.series.empty() && !has_any_bars && std::ranges::all_of(plot.series, shares_x))
    return csv_by_columns(plot);
  std::vector<std::string> cells{"series", csv_text(plot.x_label), csv_text(plot.y_label)};
  if (has_any_bars)
    cells.emplace_back("std");
  std::string csv = csv_row(cells);
  for (const Series& series : plot.series)
    for (int k = 0; k < count(series.points); ++k) {
      const auto [x, y] = series.points[k];
      cells = {csv_text(series.label), csv_number(x, plot_digits), csv_number(y, plot_digits)};
      if (has_any_bars)
        cells.push_back(has_bars(series) ? csv_number(series.deviations[k], plot_digits) : "");
      csv += csv_row(cells);
    }
  return csv;
}

} // namespace

Figure to_figure(const std::string& group, const Plot& plot) {
  const Axes axes = axes_of(plot);
  std::string body = axes.svg_grid() + axes.svg();
  if (plot.mark)
    body +=
        svg_line(axes.pixel_of(*plot.mark, axes.vertical.low), axes.pixel_of(*plot.mark, axes.vertical.high),
                 R"(stroke="black" stroke-dasharray="2 3")");
  // That of the lowest line of text so far.
  double baseline = axes.frame.bottom() + room_below_frame;
  for (int k = 0; k < count(plot.series); ++k) {
    const Series& series = plot.series[k];
    const char* colour = series_colours[k % series_colours.size()];
    std::vector<Pixel> pixels;
    for (const auto& [x, y] : series.points)
      pixels.push_back(axes.pixel_of(x, y));
    body += svg_bars(series, axes, colour) + svg_curve(pixels, series.style, colour);
    if (!series.label.empty()) {
      baseline += line_height;
      body += svg_legend_entry(series, colour, baseline);
    }
  }
  return {.group = group,
          .title = plot.title,
          .svg = svg_document(axes.figure_width(), baseline + line_height / 2, plot.title, body),
          .csv = csv_of(plot)};
}

} // namespace pinncheck::plotting
