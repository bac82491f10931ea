#pragma once

#include "loss/loss.h"

/// The *spread* of a loss is its standard deviation between draws of its points. It is an estimate, where
/// concentration.h gives bounds. A number of points here is that of the residual term; the other sampled
/// terms keep their ratio to it, with at least two points each.
namespace pinncheck::loss_analysis {

/// Collective. The variance of |R_t|^2 at a point that is uniform in measure, estimated by adaptive
/// quadrature. It is empty if it is infinite, or if the quadrature does not settle, and zero if the term does
/// not contribute.
///
/// The term must be sampled. `partition` is this rank's part of a partition of its support, which should
/// resolve the residual's narrow peaks. The points get `time`, if it is given.
std::optional<double> pointwise_variance(const mesh::CoarseMesh& coarse_mesh, const loss::Loss& loss,
                                         loss::TermKind kind, const problem::Ansatz& ansatz,
                                         const mesh::CellsOrFaces& partition,
                                         const std::optional<double>& time = {});

/// Collective. The same for a term whose points spread over time too. `least_supremum` is a lower bound on
/// that of |R_t|. There is no figure if the quadrature meets no such value.
std::optional<double> variance_over_time(const problem::Problem& problem, const loss::Loss& loss,
                                         loss::TermKind kind, const problem::Ansatz& ansatz,
                                         double least_supremum);

/// The spread for independent points, sqrt(sum_t w_t^2 V_t / N_t), from the pointwise variance V_t of each
/// sampled term that contributes.
double independent_spread(const loss::Loss& loss, const loss::ByTerm<double>& variances, int n_points);

struct DrawnSpread {
  /// The sample standard deviation of the losses of the draws.
  double measured = 0;
  /// What `independent_spread` makes of the variances over all the points that were drawn. If this is far
  /// from its true value, the draws have missed a peak of the residual, and `measured` misleads.
  double if_independent = 0;
};

/// Measures the spread of any design by drawing `n_draws` times. It runs on all threads, and its result does
/// not depend on their number.
DrawnSpread drawn_spread(const loss::Loss& loss, const problem::Ansatz& ansatz, int n_points,
                         loss::Design design, int n_draws, unsigned long long seed);

} // namespace pinncheck::loss_analysis
