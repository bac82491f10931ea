#pragma once

#include "numerics/interval.h"
#include "numerics/point.h"
#include "numerics/variables.h"
#include "report/colours.h"
#include "report/figure.h"

#include <optional>

/// Draws one scalar function on a plane as a coloured image, with labelled axes and a colour bar.
namespace pinncheck::report {

/// A grid of pixels on a rectangle in space whose edges lie along two axes. Pixels are numbered row by row,
/// from the top left. In 1D it has one row.
struct Raster {
  /// That of the domain. The rectangle spans it along the two axes.
  std::array<Interval, 3> bounding_box = {};
  /// The axes of space that run to the right and upward.
  int horizontal_axis = 0;
  int vertical_axis = 1;
  /// A point of the rectangle's plane.
  Point through = {};
  int width = 1;
  int height = 1;
  /// In an x-t picture, time takes the place of y.
  std::array<std::string, 3> axis_names = Variables().axes;

  [[nodiscard]] int normal_axis() const { return 3 - horizontal_axis - vertical_axis; }
  [[nodiscard]] double extent(int axis) const { return bounding_box[axis].upper - bounding_box[axis].lower; }
  /// The point in space that a pixel shows: its centre. In 1D the first and the last pixel lie on the
  /// domain's ends.
  [[nodiscard]] Point point_of(int pixel) const;
};

/// A scalar function on a raster, and how to colour it.
struct RasterImage {
  std::string title;
  /// It gets a ring, if it lies in the raster's plane.
  std::optional<Point> marked_point = {};
  /// One for each pixel. One that is not finite, as outside the domain, is left transparent.
  std::vector<double> values = {};
  ColourScale scale = ColourScale::sequential;
  /// The values at the two ends of the scale. They are infinite if no value is finite.
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
};

/// Points in space that are joined by straight lines.
using Polyline = std::vector<Point>;

/// The figure of an image, with `outline` drawn over it. `group` is that of the figure.
Figure colour_map(const std::string& group, const Raster& raster, const RasterImage& image,
                  const std::vector<Polyline>& outline);

} // namespace pinncheck::report
