#pragma once

// Tensor-product grids for domains whose sides are all parallel to the axes. On their undistorted cells, a
// given accuracy takes a tenth of the DoFs that it takes on split simplices.

#include "mesh/mesh.h"

#include <optional>

namespace pinncheck::mesh {

/// A grid of boxes with the same domain, regions and parts as `mesh`, and edges of at most `cell_size`.
/// Nothing if there is none with at most `max_cells` cells: if a cell is curved, an outline or the border of
/// a part is oblique, or the domain has a slit or a pinch.
std::optional<Mesh> rectilinear_grid(const Mesh& mesh, double cell_size, double max_cells);

} // namespace pinncheck::mesh
