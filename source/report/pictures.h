#pragma once

#include "report/figure.h"
#include "report/vtu.h"

namespace pinncheck::report {

/// Collective. Each column as a curve in 1D, a coloured map in 2D, and three slices in 3D. A vector is shown
/// by component, but in 3D by its length. Errors and residuals get a diverging scale about zero, and the
/// other columns of a field share one scale.
std::vector<Figure> pictures_of(const mesh::CoarseMesh& coarse_mesh, const Drawing& drawing);

} // namespace pinncheck::report
