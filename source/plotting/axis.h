#pragma once

#include "plotting/figure.h"

#include <vector>

/// The axes of plots and of colour maps: their round ticks, and how they are drawn.
namespace pinncheck::plotting {

/// A range of values, which must not be empty. A logarithmic one is positive.
struct Axis {
  std::string name;
  double low = 0;
  double high = 1;
  bool is_logarithmic = false;

  /// Where a value lies: 0 at the lower end, and 1 at the upper one. It is not finite for a value that has no
  /// logarithm.
  [[nodiscard]] double fraction(double value) const;
};

/// Numbers that are shown as `mantissa` times ten to the `exponent`.
struct Tick {
  double value = 0;
  /// Empty for a plain power of ten.
  std::string mantissa = {};
  /// It is left out if it is zero and there is a mantissa.
  int exponent = 0;

  /// That of the label, in pixels.
  [[nodiscard]] double width() const;
};

struct Ticks {
  std::vector<Tick> labelled = {};
  /// All labels are to be multiplied by ten to this power. It stands beside the axis' name.
  int common_exponent = 0;
};

enum class Direction { horizontal, vertical };

/// As many as fit along `length` pixels: multiples of 1, 2 or 5 times a power of ten, or on a logarithmic
/// axis those powers.
Ticks ticks_of(const Axis& axis, double length, Direction direction);

/// A rectangle in a figure.
struct Frame {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;

  [[nodiscard]] double right() const { return left + width; }
  [[nodiscard]] double bottom() const { return top + height; }
};

/// Two axes on a frame, with room for a title above it and for the labels to its left.
struct Axes {
  Axes(Axis along, Axis upward, double width, double height);

  Axis horizontal;
  Axis vertical;
  Frame frame;

  [[nodiscard]] Pixel pixel_of(double x, double y) const;
  /// The frame, the ticks with their labels, and the names of both axes.
  [[nodiscard]] std::string svg() const;
  /// Faint lines through the ticks.
  [[nodiscard]] std::string svg_grid() const;
  /// Of the figure.
  [[nodiscard]] double figure_width() const;
};

/// What an axis takes up below its frame, in pixels.
constexpr double room_below_frame = 2 * line_height + 6;

/// The outline of `frame`, and below it the ticks, their labels and the name of an axis that runs along it.
std::string svg_frame_with_axis(const Frame& frame, const Axis& axis);

} // namespace pinncheck::plotting
