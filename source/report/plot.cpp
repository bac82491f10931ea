#include "report/plot.h"

#include "support/containers.h"
#include <array>
#include <cmath>
#include <fmt/format.h>
#include <utility>

namespace pinncheck::report {
namespace {

constexpr int width = 340;
constexpr double left = 66;
constexpr double right = width - 16;
constexpr double top = 28;
constexpr double bottom = 208;

/// Okabe and Ito's colours, which all kinds of colour vision tell apart.
constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};

/// In the units that are drawn: powers of ten on a logarithmic axis.
struct Axis {
  bool is_logarithmic = false;
  double low = HUGE_VAL;
  double high = -HUGE_VAL;

  [[nodiscard]] double drawn(double value) const { return is_logarithmic ? std::log10(value) : value; }
  [[nodiscard]] double share(double value) const { return (drawn(value) - low) / (high - low); }

  void hold(double value) {
    low = std::min(low, drawn(value));
    high = std::max(high, drawn(value));
  }

  void widen() {
    if (low > high)
      low = high = 0;
    const double margin = high - low > 1e-9 * std::abs(low) ? 0.04 * (high - low)
                          : low == 0                        ? 1
                                                            : std::abs(low) / 10;
    low -= margin;
    high += margin;
  }

  [[nodiscard]] std::vector<double> ticks() const {
    std::vector<double> values;
    if (is_logarithmic && high - low >= 0.6) {
      const int step = 1 + static_cast<int>((high - low) / 5);
      for (int power = static_cast<int>(std::floor(low)); power <= high; ++power)
        for (const double digit : {1, 2, 5})
          if (power % step == 0 && (digit == 1 || high - low < 1.8))
            values.push_back(digit * std::pow(10, power));
    } else {
      const double from = is_logarithmic ? std::pow(10, low) : low;
      const double span = (is_logarithmic ? std::pow(10, high) : high) - from;
      double step = std::pow(10, std::floor(std::log10(span / 2.2)));
      step *= span / step > 12 ? 5 : span / step > 5.5 ? 2 : 1;
      for (int k = 0; k < 8; ++k)
        values.push_back((std::floor(from / step) + k) * step + 0.0);
    }
    std::erase_if(values, [&](double value) { return !(share(value) >= 0 && share(value) <= 1); });
    return values;
  }
};

std::string segment(double x1, double y1, double x2, double y2, const std::string& style) {
  return fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" {}/>)", x1, y1, x2, y2, style);
}

std::string curve(const Series& series, const char* colour,
                  const std::vector<std::pair<double, double>>& pixels) {
  std::string path;
  std::string dots;
  bool goes_on = false;
  for (const auto& [x, y] : pixels) {
    const char* move = std::exchange(goes_on, std::isfinite(x + y)) ? "L" : "M";
    if (!goes_on)
      continue;
    path += fmt::format("{}{:.1f} {:.1f}", move, x, y);
    if (series.style == Series::Style::marked || series.style == Series::Style::dots)
      dots += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.6" fill="{}"/>)", x, y, colour);
  }
  return series.style == Series::Style::dots
             ? dots
             : fmt::format(R"(<path d="{}" fill="none" stroke="{}" stroke-width="1.6"{}/>{})", path, colour,
                           series.style == Series::Style::dashed ? R"( stroke-dasharray="5 4")" : "", dots);
}

} // namespace

Figure to_figure(const std::string& group, const Plot& plot) {
  Axis across{plot.is_logarithmic};
  Axis up{plot.is_logarithmic};
  for (const Series& series : plot.series)
    for (const auto& [x, y] : series.points)
      if (std::isfinite(across.drawn(x) + up.drawn(y))) {
        across.hold(x);
        up.hold(y);
      }
  across.widen();
  up.widen();
  const auto pixel_x = [&](double x) { return std::lerp(left, right, across.share(x)); };
  const auto pixel_y = [&](double y) { return std::lerp(bottom, top, up.share(y)); };
  std::string body;
  for (const double x : across.ticks())
    body += segment(pixel_x(x), top, pixel_x(x), bottom, R"(stroke="#e4e4e4")") +
            svg_text(pixel_x(x), bottom + 15, fmt::format("{:.5g}", x));
  for (const double y : up.ticks())
    body += segment(left, pixel_y(y), right, pixel_y(y), R"(stroke="#e4e4e4")") +
            svg_text(left - 5, pixel_y(y) + 4, fmt::format("{:.5g}", y), "end");
  body += fmt::format(R"(<path d="M{0} {1}H{2}V{3}H{0}Z" fill="none" stroke="#555"/>)", left, top, right,
                      bottom) +
          svg_text((left + right) / 2, bottom + 31, plot.x_label);
  if (plot.mark)
    body += segment(pixel_x(*plot.mark), top, pixel_x(*plot.mark), bottom,
                    R"(stroke="black" stroke-dasharray="2 3")");
  double row = bottom + 32;
  for (int k = 0; k < count(plot.series); ++k) {
    const Series& series = plot.series[k];
    const char* colour = colours[k % colours.size()];
    std::vector<std::pair<double, double>> pixels;
    for (const auto& [x, y] : series.points)
      pixels.emplace_back(pixel_x(x), pixel_y(y));
    body += curve(series, colour, pixels);
    if (series.label.empty())
      continue;
    row += 16;
    body += curve(series, colour, {{left, row - 4}, {left + 22, row - 4}}) +
            svg_text(left + 30, row, series.label, "start");
  }
  return {group, plot.title, svg_document(width, static_cast<int>(row) + 8, plot.title, body)};
}

} // namespace pinncheck::report
