#pragma once

#include "numerics/interval.h"

#include <memory>
#include <vector>

namespace pinncheck::enclosure {

/// Proves sparse symmetric matrices of one pattern positive definite, with CHOLMOD.
///
/// A computed Cholesky factor L of M satisfies |L L^T - M| <= gamma |L| |L^T| (Higham, Accuracy and Stability
/// of Numerical Algorithms, theorem 10.3). So M + c I is positive definite if c exceeds the norm of that
/// bound.
class DefinitenessTest {
public:
  /// `entries` are (row, column), with row >= column. Entries at one place add up.
  DefinitenessTest(int size, const std::vector<std::pair<int, int>>& entries);
  ~DefinitenessTest();
  DefinitenessTest(const DefinitenessTest&) = delete;
  DefinitenessTest& operator=(const DefinitenessTest&) = delete;

  /// True only if every symmetric matrix with entries in `values` is positive definite.
  bool proves(const std::vector<Interval>& values);

private:
  struct Solver;
  /// The norm of |L| |L^T| for the factor of the stored matrix less `shift` I; infinite if there is none.
  double factorise(double shift);

  int size_;
  /// The distinct places, column by column, and the place of each entry.
  std::vector<std::pair<int, int>> places_;
  std::vector<int> place_of_;
  std::unique_ptr<Solver> solver_;
};

} // namespace pinncheck::enclosure
