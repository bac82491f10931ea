#include "plotting/axis.h"

#include "support/containers.h"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include <array>
#include <cmath>

// The numbers in this file set the look alone, and are a matter of taste.
namespace pinncheck::plotting {
namespace {

constexpr double tick_length = 4;
/// It moves a baseline down so that the text is centred on a height.
constexpr double half_text_height = 4;
constexpr auto axis_stroke = R"(stroke="#222" stroke-width="0.8")";
/// Numbers with an exponent in this range are written out, as 0.01 and 2000 are.
constexpr int least_plain_exponent = -2;
constexpr int largest_plain_exponent = 4;

/// The ends of an axis are rounded, and a tick right on one must still count.
bool holds(const Axis& axis, double value) {
  constexpr double rounding = 1e-6;
  return axis.fraction(value) >= -rounding && axis.fraction(value) <= 1 + rounding;
}

/// The multiples of `multiple` times ten to the `power`.
Ticks even_ticks(const Axis& axis, int multiple, int power) {
  const double step = multiple * std::pow(10.0, power);
  const int magnitude = static_cast<int>(std::floor(std::log10(std::max(-axis.low, axis.high))));
  const bool is_plain = magnitude >= least_plain_exponent && magnitude <= largest_plain_exponent;
  Ticks ticks{.common_exponent = is_plain ? 0 : magnitude};
  const int decimals = std::max(0, ticks.common_exponent - power);
  const double first = std::floor(axis.low / step);
  const int n_steps = static_cast<int>(std::ceil(axis.high / step) - first);
  for (int k = 0; k <= n_steps; ++k) {
    const double value = (first + k) * step + 0.0; // Adding zero turns -0 into 0.
    if (holds(axis, value))
      ticks.labelled.push_back(
          {value, fmt::format("{:.{}f}", value / std::pow(10.0, ticks.common_exponent), decimals)});
  }
  return ticks;
}

/// These multiples of every `stride`-th power of ten.
Ticks power_ticks(const Axis& axis, const std::vector<int>& multiples, int stride) {
  const int first = static_cast<int>(std::floor(std::log10(axis.low)));
  const int last = static_cast<int>(std::ceil(std::log10(axis.high)));
  const bool is_plain = first >= least_plain_exponent - 1 && last <= largest_plain_exponent;
  Ticks ticks;
  for (int exponent = first; exponent <= last; ++exponent)
    for (const int multiple : multiples) {
      const double value = multiple * std::pow(10.0, exponent);
      if (exponent % stride != 0 || !holds(axis, value))
        continue;
      if (is_plain)
        ticks.labelled.push_back({value, fmt::format("{:g}", value)});
      else
        ticks.labelled.push_back({value, multiple == 1 ? "" : std::to_string(multiple), exponent});
    }
  return ticks;
}

/// Whether the labels keep clear of each other.
bool have_room(const Ticks& ticks, const Axis& axis, double length, Direction direction) {
  constexpr double gap = 14;
  constexpr double least_distance = 26;
  for (int k = 1; k < count(ticks.labelled); ++k) {
    const Tick& before = ticks.labelled[k - 1];
    const Tick& after = ticks.labelled[k];
    const double needed = direction == Direction::horizontal ? (before.width() + after.width()) / 2 + gap : 0;
    if (length * (axis.fraction(after.value) - axis.fraction(before.value)) <
        std::max(needed, least_distance))
      return false;
  }
  return true;
}

/// From the densest to the sparsest.
std::vector<Ticks> candidates_for(const Axis& axis) {
  // A shorter axis may hold fewer than two of the multiples 1, 2 and 5.
  constexpr double least_decades = 0.7;
  // A longer one holds two powers of ten.
  constexpr double decades_for_powers_alone = 2;
  std::vector<Ticks> candidates;
  const double decades = axis.is_logarithmic ? std::log10(axis.high) - std::log10(axis.low) : 0;
  if (decades >= least_decades) {
    if (decades < decades_for_powers_alone)
      append(candidates, {power_ticks(axis, {1, 2, 5}, 1), power_ticks(axis, {1, 3}, 1)});
    for (const int stride : {1, 2, 3, 5, 10, 20, 50, 100})
      candidates.push_back(power_ticks(axis, {1}, stride));
    return candidates;
  }
  const int finest = static_cast<int>(std::floor(std::log10(axis.high - axis.low))) - 1;
  for (const int power : {finest, finest + 1})
    for (const int multiple : {1, 2, 5})
      candidates.push_back(even_ticks(axis, multiple, power));
  return candidates;
}

std::string with_minus_sign(const std::string& number) {
  return boost::replace_all_copy(number, "-", "−");
}

std::string svg_power_of_ten(int exponent) {
  return fmt::format(R"(10<tspan dy="-5" font-size="9">{}</tspan>)",
                     with_minus_sign(std::to_string(exponent)));
}

std::string svg_label(const Tick& tick) {
  if (tick.mantissa.empty())
    return svg_power_of_ten(tick.exponent);
  return with_minus_sign(tick.mantissa) + (tick.exponent == 0 ? "" : "×" + svg_power_of_ten(tick.exponent));
}

std::string svg_name(const Axis& axis, const Ticks& ticks) {
  if (ticks.common_exponent == 0)
    return escaped(axis.name);
  return fmt::format(R"({} (×{}<tspan dy="5">)</tspan>)", escaped(axis.name),
                     svg_power_of_ten(ticks.common_exponent));
}

} // namespace

double Axis::fraction(double value) const {
  if (is_logarithmic)
    return (std::log(value) - std::log(low)) / (std::log(high) - std::log(low));
  return (value - low) / (high - low);
}

double Tick::width() const {
  // "×10" and a small exponent.
  constexpr int characters_of_power = 5;
  const bool has_power = mantissa.empty() || exponent != 0;
  return character_width * (count(mantissa) + (has_power ? characters_of_power : 0));
}

Ticks ticks_of(const Axis& axis, double length, Direction direction) {
  Ticks chosen;
  for (const Ticks& ticks : candidates_for(axis)) {
    // One tick alone would give no scale.
    if (count(ticks.labelled) < 2)
      continue;
    chosen = ticks;
    if (have_room(ticks, axis, length, direction))
      break;
  }
  return chosen;
}

Axes::Axes(Axis along, Axis upward, double width, double height)
    : horizontal(std::move(along)),
      vertical(std::move(upward)), frame{.left = 66, .top = 28, .width = width, .height = height} {
  constexpr double room_for_name = 30;
  for (const Tick& tick : ticks_of(vertical, height, Direction::vertical).labelled)
    frame.left = std::max(frame.left, room_for_name + tick.width());
}

Pixel Axes::pixel_of(double x, double y) const {
  return {frame.left + frame.width * horizontal.fraction(x),
          frame.bottom() - frame.height * vertical.fraction(y)};
}

std::string Axes::svg() const {
  std::string svg = svg_frame_with_axis(frame, horizontal);
  const Ticks ticks = ticks_of(vertical, frame.height, Direction::vertical);
  double widest = 0;
  for (const Tick& tick : ticks.labelled) {
    const double y = pixel_of(horizontal.low, tick.value).y;
    svg += svg_line({frame.left - tick_length, y}, {frame.left, y}, axis_stroke) +
           svg_text({frame.left - tick_length - 2, y + half_text_height}, svg_label(tick), TextAnchor::end);
    widest = std::max(widest, tick.width());
  }
  const Pixel name_at{frame.left - widest - line_height, frame.top + frame.height / 2};
  return svg + fmt::format(R"svg(<g transform="rotate(-90 {:.1f} {:.1f})">{}</g>)svg", name_at.x, name_at.y,
                           svg_text(name_at, svg_name(vertical, ticks)));
}

std::string Axes::svg_grid() const {
  constexpr auto grid_stroke = R"(stroke="#e4e4e4" stroke-width="0.8")";
  std::string svg;
  for (const Tick& tick : ticks_of(horizontal, frame.width, Direction::horizontal).labelled)
    svg += svg_line(pixel_of(tick.value, vertical.low), pixel_of(tick.value, vertical.high), grid_stroke);
  for (const Tick& tick : ticks_of(vertical, frame.height, Direction::vertical).labelled)
    svg += svg_line(pixel_of(horizontal.low, tick.value), pixel_of(horizontal.high, tick.value), grid_stroke);
  return svg;
}

double Axes::figure_width() const {
  // For half of the last label.
  double right_margin = 24;
  for (const Tick& tick : ticks_of(horizontal, frame.width, Direction::horizontal).labelled)
    right_margin = std::max(right_margin, tick.width() / 2);
  return frame.right() + right_margin;
}

std::string svg_frame_with_axis(const Frame& frame, const Axis& axis) {
  std::string svg =
      fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="none" {}/>)",
                  frame.left, frame.top, frame.width, frame.height, axis_stroke);
  const Ticks ticks = ticks_of(axis, frame.width, Direction::horizontal);
  for (const Tick& tick : ticks.labelled) {
    const double x = frame.left + frame.width * axis.fraction(tick.value);
    svg += svg_line({x, frame.bottom()}, {x, frame.bottom() + tick_length}, axis_stroke) +
           svg_text({x, frame.bottom() + line_height + 2}, svg_label(tick));
  }
  return svg + svg_text({frame.left + frame.width / 2, frame.bottom() + 2 * line_height + 2},
                        svg_name(axis, ticks));
}

} // namespace pinncheck::plotting
