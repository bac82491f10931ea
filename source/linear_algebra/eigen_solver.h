#pragma once

// The smallest eigenvalue of a symmetric generalised eigenproblem.

#include "linear_algebra/vector.h"

#include <cmath>
#include <functional>
#include <vector>

namespace pinncheck::linear_algebra {

using LinearMap = std::function<DofVector(const DofVector&)>;

/// A x = lambda B x, where A is symmetric, and B and the preconditioner are symmetric positive definite.
struct Eigenproblem {
  LinearMap a;
  LinearMap b;
  /// At best the inverse of A - lambda B, for a lambda just below the smallest eigenvalue.
  LinearMap preconditioner;
  /// 1 at the entries that take part, and 0 at those where x must vanish, such as constrained DoFs.
  DofVector mask;
  /// x must be B-orthogonal to these. They must be so to one another, and vanish where the mask does.
  std::vector<DofVector> deflated = {};
  /// Eigenvalues are known to accumulate from this value up. Convergence is slow there, and the caller knows
  /// the limit already, so the iteration gives up early.
  double cluster_start = HUGE_VAL;
  /// If set, it turns the random start into a vector that is nearer to the eigenvector.
  LinearMap improve_start = {};
  /// The iteration stops at this error, relative to the eigenvalue. The default is far below any
  /// discretisation error that is reported, and still above rounding.
  double tolerance = 1e-10;
};

struct Eigenpair {
  /// A Rayleigh quotient, and so never below the smallest eigenvalue.
  double value = 0;
  /// It has x^T B x = 1.
  DofVector vector = {};
  /// The iteration error: an estimate of what further iterations would take off `value`, with a margin. Where
  /// they converge most slowly, it is twice that amount. It is infinite if they broke down.
  double slack = 0;
  /// The magnitude of the Rayleigh quotient of the start: a scale against which `value` may count as zero.
  double typical_value = 0;
};

/// Collective. By Anasazi's LOBPCG, from a seeded random start. Throws a ComputationError if the mask is all
/// zero or the operators are not finite.
Eigenpair smallest_eigenpair(const Eigenproblem& problem);

} // namespace pinncheck::linear_algebra
