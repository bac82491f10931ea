#pragma once

#include "forms/formulation.h"

/// Finds the corners at which a solution may be singular, and estimates how strongly. Here a *corner* is a
/// vertex of the coarse mesh in 2D, and an edge in 3D. The vertices of a 3D mesh, which can be worse than its
/// edges, are not examined.
namespace pinncheck::measure {

/// The part of one coarse cell next to a corner, between the two faces that meet there. A walk about the
/// corner enters the cell by one of them, and leaves by the other.
struct Wedge {
  int coarse_cell = 0;
  mesh::LocalFace entry;
  mesh::LocalFace exit;

  auto operator<=>(const Wedge&) const = default; // NOLINT(modernize-use-nullptr)
};

/// A corner near which the solution may behave like r^exponent, with r the distance from it. For an
/// equation of order four, its gradient may.
struct CornerSingularity {
  /// The vertex, or the middle of the edge.
  Point at;
  /// For a scalar problem with isotropic coefficients it is exact, but rounded down by up to 0.004 and capped
  /// at 3. Otherwise it is a cautious guess.
  double exponent = 1;
  /// The cells about the corner, in the order of a walk.
  std::vector<Wedge> wedges = {};
  /// Set if curl(curl(v)) is solved as a Laplacian, and the solution in H(curl) need not lie in H1 here. It
  /// may hold the gradient of a harmonic function r^e sin(e theta) with e < 1, which has no curl and no
  /// divergence. That meets a condition on the tangential or the normal part of v, but none on the whole of
  /// v.
  bool parts_curl_from_laplacian = false;
};

/// The corners of the boundary, the places on it where the condition or the material changes, and the corners
/// of materials inside the domain whose exponent is below 1. The data decide whether the solution is singular
/// there. The formulation must have a weak form.
std::vector<CornerSingularity> find_corner_singularities(const forms::Formulation& formulation);

/// For each active cell, the indices of the singularities that it touches.
std::vector<std::vector<int>> touching(const std::vector<CornerSingularity>& singularities,
                                       const std::vector<mesh::Subcell>& active_cells);

} // namespace pinncheck::measure
