#pragma once

#include "loss/loss.h"

/// Probabilistic bounds on how far the loss on random points lies from its expectation. They hold for points
/// that are independent, uniform in measure, and drawn after the network is fixed; so not for those that it
/// was trained on. Terms that are not sampled add no deviation.
namespace pinncheck::loss_analysis {

/// Each deviation bounds |loss - its expectation| except with the probability of failure. That holds for each
/// alone, and not for the smallest of them. It is not finite if a term that counts has no finite supremum.
struct Concentration {
  /// For each sampled term: the proven bound on |R_t| that was used.
  loss::ByTerm<double> suprema = {};
  double mcdiarmid = 0;
  /// For the residual term alone.
  double mcdiarmid_residual = 0;
  double mcdiarmid_as_published = 0;
  double bernstein = 0;
  /// For each sampled term: the points with which `mcdiarmid` would be within the tolerance.
  loss::ByTerm<double> points_needed = {};
};

/// For each sampled term, `suprema` holds a proven bound on |R_t|, and `squares` holds |R_t|^2 at as many
/// random points as the term has.
Concentration concentration_bounds(const loss::Loss& loss, const loss::ByTerm<double>& suprema,
                                   const loss::ByTerm<std::vector<double>>& squares, double tolerance,
                                   double failure);

/// An upper bound on the expectation of a random number in [0, range], from two or more independent values of
/// it. It fails with a probability of at most `failure`.
double expectation_bound(const std::vector<double>& values, double range, double failure);

} // namespace pinncheck::loss_analysis
