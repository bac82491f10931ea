#pragma once

/// The values of a drawing at the pixels of a raster. Running a network at each would cost many times as much
/// as measuring its errors, so most are interpolated.

#include "report/drawing.h"

namespace pinncheck::report {

/// The pixels along one edge of a raster.
struct RasterAxis {
  /// The axis of space that it runs along, and its name. In an x-t picture, time takes the place of y.
  int axis = 0;
  std::string name;
  double from = 0;
  double to = 0;
  int n_pixels = 1;
  /// Whether the first and the last pixel show the very ends, and not their own centres.
  bool shows_ends = false;

  /// The coordinate that a pixel shows.
  [[nodiscard]] double at(int pixel) const;
};

/// A grid of pixels on a rectangle in space whose edges lie along two axes. Pixels are numbered row by row,
/// from the bottom left.
struct Raster {
  RasterAxis horizontal;
  RasterAxis vertical;
  /// A point of the rectangle's plane.
  Point through = {};
  /// Every so many pixels along each axis are evaluated in any case. It is a power of two.
  int stride = 4;

  [[nodiscard]] int size() const { return horizontal.n_pixels * vertical.n_pixels; }
  [[nodiscard]] int normal_axis() const { return 3 - horizontal.axis - vertical.axis; }
  /// The point in space that a pixel shows.
  [[nodiscard]] Point point_of(int pixel) const;
};

/// Collective. A row for each pixel, with the components of all columns in order; NaN outside the domain.
///
/// It evaluates the drawing at every few pixels, along the boundary, near the points that it marks, and
/// wherever a cubic through four known pixels would not be right to a shade of the colour scale. If that is
/// so nearly everywhere, as with an error that is mere rounding, those pixels repeat an evaluated neighbour.
Table evaluate_on(const Raster& raster, const mesh::CoarseMesh& coarse_mesh, const mesh::Locator& locate,
                  const Drawing& drawing);

} // namespace pinncheck::report
