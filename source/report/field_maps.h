#pragma once

#include "plotting/colour_map.h"
#include "report/raster_values.h"

/// From the values of a drawing on a raster to colour maps with their scales.
namespace pinncheck::report {

/// The functions of a drawing on one plane.
struct PlaneValues {
  Raster raster;
  /// As `evaluate_on` gives them.
  Table values;
  std::vector<Column> columns;
  /// The dimension of space.
  int dim = 2;
  /// For the titles, as in "at z = 0.5". It may be empty.
  std::string place = {};
  /// Of the domain.
  std::vector<std::vector<plotting::Pair>> outline = {};
};

/// One map for each component of each column, and for a vector one of its length with arrows. In 3D a vector
/// or a matrix has that of its length alone. The table of a map has the pixels at the raster's stride.
///
/// Errors and residuals get a scale of their own: one that is centred on zero, or a logarithmic one of their
/// magnitude. The other columns of a field share one scale, so that a network can be compared with the
/// reference by eye.
std::vector<plotting::Figure> maps_of(const PlaneValues& plane);

} // namespace pinncheck::report
