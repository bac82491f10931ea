#pragma once

#include "numerics/point.h"

#include <vector>

namespace pinncheck::problem {

/// The simplices of a Delaunay triangulation in 2D or 3D, each as the indices of its dim + 1 corners. Some
/// are flat where more points than that lie on one sphere. Nothing if Qhull fails.
std::vector<std::vector<int>> delaunay_simplices(const std::vector<Point>& points, int dim);

} // namespace pinncheck::problem
