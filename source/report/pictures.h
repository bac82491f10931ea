#pragma once

#include "numerics/interval.h"
#include "report/figure.h"
#include "report/vtu.h"

/// The pictures of fields, errors and residuals in a report.
namespace pinncheck::report {

/// Collective; every rank gets all figures. Each column becomes a curve in 1D, a colour map in 2D, and three
/// of those on slices in 3D. A vector is shown by component, but in 3D by its length.
///
/// Errors and residuals get a scale of their own that holds zero, and diverges from it if they have a sign.
/// The other columns of a field share one scale, so that a network can be compared with the reference by eye.
std::vector<Figure> pictures_of(const mesh::CoarseMesh& coarse_mesh, const Drawing& drawing);

/// What the pictures span.
std::array<Interval, 3> bounding_box_of(const mesh::CoarseMesh& coarse_mesh);

} // namespace pinncheck::report
