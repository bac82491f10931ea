#pragma once

#include "fem/space.h"

namespace pinncheck::fem {

using LinearMap = std::function<DofVector(const DofVector&)>;

/// a x = value * b x, for symmetric maps. `b` and the preconditioner are positive definite.
struct Pencil {
  LinearMap a;
  LinearMap b;
  LinearMap preconditioner;
  /// 1 at the unknowns that take part, and 0 at the others.
  DofVector mask;
  /// Vectors, orthogonal in `b`, that x must be orthogonal to.
  std::vector<DofVector> deflated = {};
  /// Eigenvalues above this form a cluster. The iteration gives up on them early.
  double cluster = HUGE_VAL;
  /// If given: turns a random vector into one that is nearer to the eigenvector.
  LinearMap head_start = {};
  /// The iteration stops at this slack, relative to the value.
  double tolerance = 1e-10;
};

struct Eigenpair {
  /// A Rayleigh quotient, and so never below the least eigenvalue.
  double value = 0;
  /// Of length 1 in `b`.
  DofVector vector = {};
  /// An estimate of what further iterations would take off the value. It is infinite if they broke down.
  double slack = 0;
  /// The size of the quotient of a smoothed random vector.
  double typical = 0;
};

/// Collective. The least eigenvalue, by Anasazi's LOBPCG.
Eigenpair least_eigenpair(const Pencil& pencil);

DofVector masked(DofVector x, const DofVector& mask);

} // namespace pinncheck::fem
