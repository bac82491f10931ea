#pragma once

/// The constants of single coarse cells in 2D, from which those of Korn and of the divergence are built.
///
/// Theorem (Costabel and Dauge, On the inequalities of Babuska-Aziz, Friedrichs and Horgan-Payne,
/// arXiv:1303.6141). Let a plane domain lie within the distance R of a point c, and be star-shaped with
/// respect to the disc of radius rho about c. Then each p of mean zero is the divergence of a field v that
/// vanishes on the boundary and has |grad v| <= |p| / b, where
///   b = r / sqrt(2 (1 + sqrt(1 - r^2))),      r = rho / R.
/// The domain is so star-shaped if (x - c) . n >= rho all over its boundary.

#include "enclosure/enclosed_geometry.h"

namespace pinncheck::proof {

/// b for the domain that these coarse faces bound, about `centre`. It is zero if no positive rho is proven.
double star_shaped_constant(const enclosure::GeometryEncloser& encloser,
                            const std::vector<mesh::Subface>& boundary, const Point& centre);

struct PlaneCell {
  Point centre;
  /// At least its area.
  double area = 0;
  /// b > 0.
  double inf_sup = 0;
  /// D. With G = dx/dt, at least |G|^2 / det G and |G^-1|^2 det G, which are equal in 2D. So the squared L2
  /// norms of a gradient in space and in unit coordinates are each at most D times the other.
  double distortion = 0;
};

/// For each coarse cell. Throws Unproven if one is not proven to be star-shaped about its middle.
std::vector<PlaneCell> plane_cells(const mesh::CoarseMesh& coarse_mesh,
                                   const enclosure::GeometryEncloser& encloser);

/// A t > 0 for which M - t diag(`weights`) has at most `n_skipped` eigenvalues that are not positive, if one
/// is found. It is up to 20% below the largest. M is the symmetric matrix of these entries, as for
/// `DefinitenessTest`.
std::optional<double> least_weighted_eigenvalue(std::vector<std::pair<int, int>> pattern,
                                                std::vector<Interval> values,
                                                const std::vector<double>& weights, int n_skipped);

} // namespace pinncheck::proof
