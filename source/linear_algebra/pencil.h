#pragma once

// Eigenvalues of A x = lambda N x, where A is symmetric and N is only semidefinite.
//
// By Sylvester's law, the negative pivots of A - shift N count the eigenvalues below the shift. So each
// eigenvalue is bracketed: from below by such a count, and from above by Lanczos's method on the inverse.
// None is skipped, however they cluster.

#include "linear_algebra/local_matrix.h"

#include <cmath>
#include <optional>

namespace pinncheck::linear_algebra {

struct Pencil {
  LocalMatrix a;
  LocalMatrix n;
  /// x must be orthogonal to these, which must be independent.
  std::vector<LocalVector> constraints = {};
  /// For each row, the size of the terms that were added up in A's diagonal entry. If empty, it is that
  /// entry.
  LocalVector sizes = {};
};

struct PencilPair {
  /// The Rayleigh quotient of `vector`, which has x^T N x = 1.
  double value = 0;
  LocalVector vector = {};
  /// The eigenvalue lies at most this far below `value`.
  double slack = 0;
  /// What rounding in the matrices may move it by.
  double rounding = 0;

  [[nodiscard]] double uncertainty() const { return slack + rounding; }
};

struct PencilSearch {
  int n_wanted = 1;
  /// Of the slack, relative to the eigenvalue.
  double tolerance = 1e-10;
  /// An eigenvalue from here up is wanted to four digits only.
  double cluster_start = HUGE_VAL;
  /// One of the first eigenvalue saves time, even if it is wrong.
  std::optional<double> guess = {};
};

// All ranks must make the same calls. They throw what SymmetricFactorization throws.

/// The least eigenvalues, by rising value. There are fewer than are wanted if the rest are infinite. Nothing
/// if the Rayleigh quotient has no lower bound, as when A is negative where N vanishes.
std::optional<std::vector<PencilPair>> least_eigenpairs(const Pencil& pencil, const PencilSearch& search);

struct PairsAbove {
  /// The number of negative eigenvalues of A - shift N under the constraints.
  int n_negative = 0;
  std::vector<PencilPair> pairs = {};
};

/// The same for the eigenvalues above a shift, where A may be indefinite even where N vanishes.
PairsAbove eigenpairs_above(const Pencil& pencil, double shift, const PencilSearch& search);

} // namespace pinncheck::linear_algebra
