#pragma once

#include "loss/loss.h"

namespace pinncheck::loss_analysis {

/// How the loss varies between draws of its points. The boundary's points keep their ratio to `points`.
struct Spread {
  int points = 0;
  /// The standard deviation. NaN if it was not established.
  double deviation = 0;
};

/// Collective. The variance of one term's squared residual at a point that is uniform in measure, estimated
/// by quadrature. NaN if it is infinite, or if the quadrature does not settle.
///
/// `patches` is this rank's part of a partition of the term's domain. It should resolve narrow peaks.
double pointwise_variance(const mesh::CoarseMesh& coarse_mesh, const loss::Loss& loss, int term,
                          const problem::Ansatz& ansatz, const mesh::CellsOrFaces& patches);

/// For independent points, from the pointwise variances of the residual and the boundary term.
Spread independent_spread(const loss::Loss& loss, const std::array<double, 2>& variances, int points);

struct DrawnSpread {
  /// Between the draws.
  Spread measured;
  /// What `independent_spread` makes of the variances at all the points that were drawn. If this is far from
  /// its true value, the draws have missed a peak of the residual, and `measured` misleads.
  Spread if_independent;
};

/// Measured, over `draws` draws.
DrawnSpread drawn_spread(const loss::Loss& loss, const problem::Ansatz& ansatz, int points,
                         loss::Design design, int draws, unsigned long long seed);

} // namespace pinncheck::loss_analysis
