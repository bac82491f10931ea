#pragma once

// Draws the points of an ErrorSample.

#include "reference/verifier.h"

namespace pinncheck::reference {

struct DrawnPoint {
  mesh::Location location;
  /// An index into `ErrorLayout::partitions`.
  int partition = 0;
  /// One over the density of the draw there, so that the mean of weight * f estimates the integral of f.
  double weight = 0;
};

/// Quasi-random points, dense where the errors in those seminorms are for which `counts` holds. Each run of
/// 2^k points that starts at a multiple of 2^k is evenly spread by itself. The result is always the same.
std::vector<DrawnPoint> draw_points(const mesh::CoarseMesh& coarse_mesh, const ErrorLayout& layout,
                                    const std::vector<bool>& counts, int n_points);

} // namespace pinncheck::reference
