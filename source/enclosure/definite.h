#pragma once

#include "numerics/interval.h"

#include <memory>
#include <optional>
#include <vector>

/// Proofs about the signs of a sparse matrix's eigenvalues, from a factorisation in plain floating point.
namespace pinncheck::enclosure {

/// Tests symmetric interval matrices of one sparsity pattern, which CHOLMOD analyses once. So a bisection on
/// a parameter costs one or two numerical factorisations a step. It runs on this rank alone, and on one
/// thread at a time.
///
/// The idea: if the matrix less a multiple of the identity has a computed factor, and that multiple exceeds
/// all rounding errors, then the matrix is definite. definite.cpp has the derivation.
class DefinitenessTest {
public:
  /// The factorisation L L^T is the faster. L D L^T can also count negative eigenvalues.
  enum class Factors { llt, ldlt };

  /// The matrix has `size` rows. `entries` are (row, column), with row >= column. They may repeat, as in an
  /// assembly, and must include the whole diagonal. Throws Unproven if the memory runs out.
  DefinitenessTest(int size, const std::vector<std::pair<int, int>>& entries, Factors factors = Factors::llt);
  ~DefinitenessTest();
  DefinitenessTest(const DefinitenessTest&) = delete;
  DefinitenessTest& operator=(const DefinitenessTest&) = delete;

  /// `values` has one interval for each of `entries`; those at one position add up. Returns an upper bound,
  /// if one is found, on the number of eigenvalues that are negative or zero in any symmetric matrix with
  /// such entries. So 0 proves that they are all positive definite.
  std::optional<int> count_not_positive(const std::vector<Interval>& values);

private:
  struct Position {
    int column = 0;
    int row = 0;

    auto operator<=>(const Position&) const = default; // NOLINT(modernize-use-nullptr)
  };
  struct Cholmod;

  /// Factorises the matrix with these entries at `positions_`, less at least `shift` on the diagonal. Returns
  /// the largest row sum of |L| |D| |L^T| for its factors, or infinity if the factorisation breaks down.
  double factor_norm(const std::vector<double>& entries, double shift);

  int size_;
  /// The distinct positions, in the order of compressed columns.
  std::vector<Position> positions_;
  /// For each of the constructor's entries, its index in `positions_`.
  std::vector<int> position_of_entry_;
  std::unique_ptr<Cholmod> cholmod_;
};

} // namespace pinncheck::enclosure
