#pragma once

/// The values of a drawing at the pixels of a raster. Running a network at each would cost several times as
/// much as measuring its errors, so most are interpolated.

#include "report/colour_map.h"
#include "report/vtu.h"

namespace pinncheck::report {

struct RasterValues {
  Raster raster;
  std::vector<bool> is_in_domain = {};
  /// A row for each pixel, with the components of all columns in order.
  Table values = {};
};

/// Collective. Evaluates the drawing at every few pixels, near the points that it marks, and wherever a cubic
/// through four known pixels would not be right to a shade of the colour scale.
RasterValues evaluate_on(const Raster& raster, const mesh::CoarseMesh& coarse_mesh, const Drawing& drawing);

} // namespace pinncheck::report
