#pragma once

#include "report/raster_values.h"

/// From the values of a drawing on a raster to images with their scales.
namespace pinncheck::report {

/// The component of a field that a picture shows; 0 for a scalar. Empty for the length of a vector in 3D.
using Component = std::optional<int>;

/// One image for each column of a field. Those that are no errors or residuals share one scale.
std::vector<RasterImage> images_of(const RasterValues& sampled, const std::vector<Column>& columns,
                                   const std::string& field, Component component, int dim);

/// One column for each field: those of the first kind.
std::vector<Column> fields_of(const std::vector<Column>& columns);

} // namespace pinncheck::report
