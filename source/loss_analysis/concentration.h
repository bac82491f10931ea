#pragma once

#include "loss/loss.h"

namespace pinncheck::loss_analysis {

/// Each deviation bounds |loss - its expectation| but with probability `failure`, for independent points that
/// are uniform in measure and drawn after the network is fixed. It is infinite without a supremum.
struct Concentration {
  /// Proven, for the residual and the boundary term.
  std::array<double, 2> suprema = {};
  double mcdiarmid = 0;
  double mcdiarmid_residual = 0;
  double published = 0;
  double bernstein = 0;
  /// Of those two terms, for the deviation to be within the tolerance.
  std::array<double, 2> points_needed = {};
};

/// `squares` are those of the two terms' residuals at such points.
Concentration concentrate(const loss::Loss& loss, const std::array<double, 2>& suprema,
                          const std::array<std::vector<double>, 2>& squares, double tolerance,
                          double failure);

/// The expectation of numbers in [0, range] is at most this, but with probability `failure`.
double mean_ceiling(const std::vector<double>& numbers, double range, double failure);

} // namespace pinncheck::loss_analysis
