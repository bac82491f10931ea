#pragma once

#include "forms/formulation.h"

namespace pinncheck::measure {

/// A vertex in 2D, or an edge in 3D, at which the solution may behave like (distance)^exponent.
struct CornerSingularity {
  Point at;
  /// Exact for a scalar problem with isotropic coefficients; otherwise a cautious guess.
  double exponent = 1;
  /// The boxes round it, each with its two sides that meet there.
  std::vector<std::array<int, 3>> wedges = {};
};

/// The corners of the boundary and of the materials, and the places where the kind of condition changes.
std::vector<CornerSingularity> find_corner_singularities(const forms::Formulation& formulation);

/// For each of `leaves`, the ridges that it touches.
std::vector<std::vector<int>> touching(const std::vector<CornerSingularity>& ridges,
                                       const std::vector<mesh::Subcell>& active_cells);

} // namespace pinncheck::measure
