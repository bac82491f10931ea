#include "report/plot.h"

#include "support/containers.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

// The numbers in this file set the look alone, and are a matter of taste. Lengths are in pixels, for a font
// of 12.
namespace pinncheck::report {
namespace {

constexpr int figure_width = 340;
/// The edges of the frame. To its left there is room for a label such as -1.2345e-05.
constexpr double frame_left = 66;
constexpr double frame_right = figure_width - 16;
constexpr double frame_top = 28;
constexpr double frame_bottom = 208;
constexpr double line_height = 16;
/// It moves a baseline down so that the text is centred on a height.
constexpr double half_text_height = 4;

/// Okabe and Ito's colours, which all kinds of colour vision tell apart.
constexpr std::array series_colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};

/// Multiples of 1, 2 or 5 times a power of ten, of which 2 to 6 lie between `from` and `to`. Some lie
/// outside.
std::vector<double> linear_ticks(double from, double to) {
  // The span is from 2.2 to 22 times this power of ten. A wider step keeps it to at most 6 steps.
  constexpr double min_steps = 2.2;
  constexpr double max_steps_of_one = 5.5;
  constexpr double max_steps_of_two = 6;
  constexpr int ticks_to_try = 8;
  const double span = to - from;
  double step = std::pow(10, std::floor(std::log10(span / min_steps)));
  if (span / step > 2 * max_steps_of_two)
    step *= 5;
  else if (span / step > max_steps_of_one)
    step *= 2;
  std::vector<double> ticks;
  for (int k = 0; k < ticks_to_try; ++k)
    ticks.push_back((std::floor(from / step) + k) * step + 0.0); // Adding zero turns -0 into 0.
  return ticks;
}

/// Up to five powers of ten between 10^from and 10^to, and on a short axis also 2 and 5 times each. Some lie
/// outside.
std::vector<double> logarithmic_ticks(double from, double to) {
  constexpr double max_powers = 5;
  constexpr double min_decades_for_powers_alone = 1.8;
  const int stride = 1 + static_cast<int>((to - from) / max_powers);
  std::vector<double> ticks;
  for (int exponent = static_cast<int>(std::floor(from)); exponent <= to; ++exponent) {
    if (exponent % stride != 0)
      continue;
    const double power = std::pow(10, exponent);
    ticks.push_back(power);
    if (to - from < min_decades_for_powers_alone)
      append(ticks, {2 * power, 5 * power});
  }
  return ticks;
}

/// The range of one axis. It starts empty.
class Axis {
public:
  explicit Axis(bool is_logarithmic) : is_logarithmic_(is_logarithmic) {}

  [[nodiscard]] bool can_show(double value) const { return std::isfinite(scaled(value)); }
  /// Where a value lies: 0 at the lower end, and 1 at the upper one.
  [[nodiscard]] double fraction(double value) const { return (scaled(value) - low_) / (high_ - low_); }

  void include(double value) {
    low_ = std::min(low_, scaled(value));
    high_ = std::max(high_, scaled(value));
  }

  /// Keeps the points off the frame, and gives the axis a length even if they are all alike or there are
  /// none.
  void add_margins() {
    constexpr double relative_margin = 0.04;
    // Values that differ by less are shown as one, so that rounding does not look like a feature.
    constexpr double relative_resolution = 1e-9;
    if (low_ > high_)
      low_ = high_ = 0;
    double margin = relative_margin * (high_ - low_);
    if (high_ - low_ <= relative_resolution * std::abs(low_))
      margin = low_ == 0 ? 1 : std::abs(low_) / 10;
    low_ -= margin;
    high_ += margin;
  }

  [[nodiscard]] double span() const { return high_ - low_; }
  /// Widens it about its middle, unless it is that long already.
  void widen_to(double span) {
    const double margin = std::max(0.0, span - (high_ - low_)) / 2;
    low_ -= margin;
    high_ += margin;
  }

  /// The values that get a grid line and a label.
  [[nodiscard]] std::vector<double> ticks() const {
    // A shorter axis may hold fewer than two of the multiples 1, 2 and 5.
    constexpr double min_decades = 0.6;
    std::vector<double> values = is_logarithmic_ && high_ - low_ >= min_decades
                                     ? logarithmic_ticks(low_, high_)
                                     : linear_ticks(unscaled(low_), unscaled(high_));
    std::erase_if(values, [&](double value) { return !(fraction(value) >= 0 && fraction(value) <= 1); });
    return values;
  }

private:
  [[nodiscard]] double scaled(double value) const { return is_logarithmic_ ? std::log10(value) : value; }
  [[nodiscard]] double unscaled(double end) const { return is_logarithmic_ ? std::pow(10, end) : end; }

  bool is_logarithmic_;
  /// The ends, scaled: on a logarithmic axis they are exponents.
  double low_ = HUGE_VAL;
  double high_ = -HUGE_VAL;
};

struct Pixel {
  double x = 0;
  double y = 0;
};

/// Both axes of a plot, placed in the frame.
struct Axes {
  Axis horizontal;
  Axis vertical;

  explicit Axes(const Plot& plot)
      : horizontal(plot.is_logarithmic && !plot.has_linear_x), vertical(plot.is_logarithmic) {
    for (const Series& series : plot.series)
      for (const auto& [x, y] : series.points)
        if (can_show(x, y)) {
          horizontal.include(x);
          vertical.include(y);
        }
    horizontal.add_margins();
    vertical.add_margins();
    if (plot.has_equal_scales) {
      constexpr double aspect_ratio = (frame_right - frame_left) / (frame_bottom - frame_top);
      horizontal.widen_to(vertical.span() * aspect_ratio);
      vertical.widen_to(horizontal.span() / aspect_ratio);
    }
  }

  [[nodiscard]] bool can_show(double x, double y) const {
    return horizontal.can_show(x) && vertical.can_show(y);
  }
  [[nodiscard]] double pixel_x(double x) const {
    return std::lerp(frame_left, frame_right, horizontal.fraction(x));
  }
  [[nodiscard]] double pixel_y(double y) const {
    return std::lerp(frame_bottom, frame_top, vertical.fraction(y));
  }
};

std::string svg_line(const Pixel& from, const Pixel& to, const std::string& attributes) {
  return fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" {}/>)", from.x, from.y, to.x, to.y,
                     attributes);
}

/// The grid lines with their labels, and the frame.
std::string svg_axes(const Axes& axes) {
  constexpr auto grid_stroke = R"(stroke="#e4e4e4")";
  const auto label = [](double value) { return fmt::format("{:.5g}", value); };
  std::string svg;
  for (const double tick : axes.horizontal.ticks()) {
    const double x = axes.pixel_x(tick);
    svg += svg_line({x, frame_top}, {x, frame_bottom}, grid_stroke) +
           svg_text(x, frame_bottom + 15, label(tick));
  }
  for (const double tick : axes.vertical.ticks()) {
    const double y = axes.pixel_y(tick);
    svg += svg_line({frame_left, y}, {frame_right, y}, grid_stroke) +
           svg_text(frame_left - 5, y + half_text_height, label(tick), TextAnchor::end);
  }
  return svg + fmt::format(R"(<path d="M{0} {1}H{2}V{3}H{0}Z" fill="none" stroke="#555"/>)", frame_left,
                           frame_top, frame_right, frame_bottom);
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
    path += fmt::format("{}{:.1f} {:.1f}", follows_gap ? 'M' : 'L', pixel.x, pixel.y);
    follows_gap = false;
    if (style == Series::Style::marked || style == Series::Style::dots)
      dots += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.6" fill="{}"/>)", pixel.x, pixel.y, colour);
  }
  if (style == Series::Style::dots)
    return dots;
  const char* dashes = style == Series::Style::dashed ? R"( stroke-dasharray="5 4")" : "";
  return fmt::format(R"(<path d="{}" fill="none" stroke="{}" stroke-width="1.6"{}/>{})", path, colour, dashes,
                     dots);
}

/// One line of the legend: a short piece of the curve, and its label.
std::string svg_legend_entry(const Series& series, const char* colour, double baseline) {
  constexpr double curve_length = 22;
  constexpr double label_indent = 30;
  const double y = baseline - half_text_height;
  return svg_curve({{frame_left, y}, {frame_left + curve_length, y}}, series.style, colour) +
         svg_text(frame_left + label_indent, baseline, series.label, TextAnchor::start);
}

} // namespace

Figure to_figure(const std::string& group, const Plot& plot) {
  const Axes axes(plot);
  // That of the lowest line of text so far. The ticks' labels and the axis' label take two.
  double baseline = frame_bottom + 2 * line_height;
  std::string body = svg_axes(axes) + svg_text((frame_left + frame_right) / 2, baseline - 1, plot.x_label);
  if (plot.mark) {
    const double x = axes.pixel_x(*plot.mark);
    body += svg_line({x, frame_top}, {x, frame_bottom}, R"(stroke="black" stroke-dasharray="2 3")");
  }
  for (int k = 0; k < count(plot.series); ++k) {
    const Series& series = plot.series[k];
    const char* colour = series_colours[k % series_colours.size()];
    std::vector<Pixel> pixels;
    for (const auto& [x, y] : series.points)
      pixels.push_back(axes.can_show(x, y) ? Pixel{axes.pixel_x(x), axes.pixel_y(y)} : Pixel{NAN, NAN});
    body += svg_curve(pixels, series.style, colour);
    if (!series.label.empty()) {
      baseline += line_height;
      body += svg_legend_entry(series, colour, baseline);
    }
  }
  const int height = static_cast<int>(baseline + line_height / 2);
  return {.group = group, .title = plot.title, .svg = svg_document(figure_width, height, plot.title, body)};
}

} // namespace pinncheck::report
