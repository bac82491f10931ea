#pragma once

#include "plotting/axis.h"
#include "plotting/colours.h"

#include <array>
#include <optional>

/// Draws one scalar function on a rectangle as a coloured image, with labelled axes and a colour bar.
namespace pinncheck::plotting {

/// So many pixels along the longer edge of an image give 300 to the inch. One with more is drawn larger.
constexpr int print_pixels = 801;

/// A point or a vector, by its coordinates along the horizontal and the vertical axis.
using Pair = std::array<double, 2>;

struct Arrow {
  Pair at = {};
  /// The longest arrows of a figure should have the length 1. They then just keep clear of each other.
  Pair vector = {};
};

/// How many arrows fit along that many pixels.
constexpr int arrows_along_edge = 16;

struct ColourMap {
  std::string title;
  Axis horizontal;
  Axis vertical;
  /// The image has square pixels, in rows of so many.
  int n_columns = 1;
  /// Row by row, from the bottom left. A value that is not finite, as outside the domain, is left
  /// transparent.
  std::vector<double> values = {};
  /// The values at the ends of the colour scale. Others beyond them get those colours.
  Axis colour_bar = {};
  ColourScale scale = ColourScale::sequential;
  /// It gets a ring.
  std::optional<Pair> marked_point = {};
  /// Each list of points is joined by straight lines.
  std::vector<std::vector<Pair>> outline = {};
  std::vector<Arrow> arrows = {};
};

/// A whole document.
std::string to_svg(const ColourMap& map);

} // namespace pinncheck::plotting
