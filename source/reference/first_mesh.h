#pragma once

// Refinement that the shape and the data alone show to be needed, before anything is solved. All of it is
// collective, and stops at half of the cap on the DoFs, which leaves the rest to the adaptive loop.

#include "measure/corner_singularities.h"
#include "reference/hp_mesh.h"

namespace pinncheck::reference {

/// Which corners get how many levels of refinement. At a corner with the exponent e, the solution is like
/// r^e.
struct CornerGrading {
  /// A corner with a larger exponent gets none.
  double max_exponent = 0;
  int max_levels = 0;
  /// Whether a corner gets only max_exponent / e levels. That makes the errors h^e about equal at all
  /// corners.
  bool is_proportional = false;
  /// A cell whose longest edge is shorter is not halved. So a polygon of many short sides gets few levels.
  double min_cell_size = 0;
};

/// Halves the cells that touch the corners, or in 3D the edges, level by level.
void grade_to_corners(HpMesh& hp_mesh, const mesh::CoarseMesh& coarse_mesh,
                      std::vector<measure::CornerSingularity> corners, const CornerGrading& grading);

/// Halves the cells about `points` until their edges are at most `cell_size`.
void grade_to_points(HpMesh& hp_mesh, const mesh::CoarseMesh& coarse_mesh, const std::vector<Point>& points,
                     double cell_size);

/// Refines a mesh of very few cells, and those cells whose quadrature would miss a narrow feature of the
/// data.
void resolve_data(HpMesh& hp_mesh, const forms::Formulation& formulation);

} // namespace pinncheck::reference
