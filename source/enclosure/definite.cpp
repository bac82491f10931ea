#include "enclosure/definite.h"

#include "enclosure/unproven.h"
#include "support/assertions.h"
#include "support/containers.h"

#include <cholmod.h>

#include <cmath>

namespace pinncheck::enclosure {
namespace {

/// The row sums of |L| |L^T| for a supernodal factor.
///
/// Row i has the sum over j of |L_ij| c_j, where c_j is the sum of column j of |L|. A supernode is a run of
/// columns with the same row indices, stored as a dense block, column by column. Only its part on and below
/// the diagonal belongs to L.
std::vector<double> supernodal_row_sums(const cholmod_factor& factor) {
  const auto* first_columns = static_cast<const int*>(factor.super);
  const auto* row_starts = static_cast<const int*>(factor.pi);
  const auto* value_starts = static_cast<const int*>(factor.px);
  std::vector<double> row_sums(factor.n);
  for (std::size_t node = 0; node < factor.nsuper; ++node) {
    const int* rows = static_cast<const int*>(factor.s) + row_starts[node];
    const double* block = static_cast<const double*>(factor.x) + value_starts[node];
    const int height = row_starts[node + 1] - row_starts[node];
    const int width = first_columns[node + 1] - first_columns[node];
    for (int j = 0; j < width; ++j) {
      const double* column = block + static_cast<std::size_t>(j) * height;
      double column_sum = 0;
      for (int i = j; i < height; ++i)
        column_sum += std::abs(column[i]);
      for (int i = j; i < height; ++i)
        row_sums[rows[i]] += std::abs(column[i]) * column_sum;
    }
  }
  return row_sums;
}

/// Those of |L| |D| |L^T| for a simplicial factor. Each column starts with its entry of D, in place of the
/// one on the diagonal of L.
std::vector<double> simplicial_row_sums(const cholmod_factor& factor) {
  std::vector<double> row_sums(factor.n);
  for (std::size_t j = 0; j < factor.n; ++j) {
    const int start = static_cast<const int*>(factor.p)[j];
    const int height = static_cast<const int*>(factor.nz)[j];
    const int* rows = static_cast<const int*>(factor.i) + start;
    const double* column = static_cast<const double*>(factor.x) + start;
    double column_sum = 1;
    for (int i = 1; i < height; ++i)
      column_sum += std::abs(column[i]);
    for (int i = 0; i < height; ++i)
      row_sums[rows[i]] += (i == 0 ? 1 : std::abs(column[i])) * std::abs(column[0]) * column_sum;
  }
  return row_sums;
}

/// Infinite if one is not finite.
double max_row_sum(const cholmod_factor& factor) {
  double maximum = 0;
  for (const double sum : factor.is_super != 0 ? supernodal_row_sums(factor) : simplicial_row_sums(factor))
    maximum = std::isfinite(sum) ? std::max(maximum, sum) : HUGE_VAL;
  return maximum;
}

/// The entries of D that are not positive. A supernodal factor has D = I.
int count_pivots_not_positive(const cholmod_factor& factor) {
  int n_pivots = 0;
  for (std::size_t j = 0; j < factor.n && factor.is_super == 0; ++j)
    if (!(static_cast<const double*>(factor.x)[static_cast<const int*>(factor.p)[j]] > 0))
      ++n_pivots;
  return n_pivots;
}

} // namespace

/// Owns CHOLMOD's workspace, the lower triangle of the matrix, and its factor.
struct DefinitenessTest::Cholmod {
  explicit Cholmod(Factors factors) {
    cholmod_start(&common);
    common.print = 0;
    // A supernodal factor is always L L^T, which fails on an indefinite matrix. A simplicial one is L D L^T.
    common.supernodal = factors == Factors::llt ? CHOLMOD_SUPERNODAL : CHOLMOD_SIMPLICIAL;
    common.quick_return_if_not_posdef = 1;
  }
  ~Cholmod() {
    cholmod_free_factor(&factor, &common);
    cholmod_free_sparse(&matrix, &common);
    cholmod_finish(&common);
  }
  Cholmod(const Cholmod&) = delete;
  Cholmod& operator=(const Cholmod&) = delete;

  cholmod_common common{};
  cholmod_sparse* matrix = nullptr;
  cholmod_factor* factor = nullptr;
};

DefinitenessTest::DefinitenessTest(int size, const std::vector<std::pair<int, int>>& entries, Factors factors)
    : size_(size), cholmod_(std::make_unique<Cholmod>(factors)) {
  for (const auto& [row, column] : entries) {
    PINNCHECK_ASSERT(0 <= column && column <= row && row < size, "({}, {}) is not in the lower triangle", row,
                     column);
    positions_.push_back({.column = column, .row = row});
  }
  std::sort(positions_.begin(), positions_.end());
  positions_.erase(std::unique(positions_.begin(), positions_.end()), positions_.end());
  const auto on_diagonal = std::ranges::count_if(positions_, [](Position at) { return at.row == at.column; });
  PINNCHECK_ASSERT(on_diagonal == size, "{} diagonal entries in {} rows", on_diagonal, size);
  for (const auto& [row, column] : entries) {
    const auto found = std::lower_bound(positions_.begin(), positions_.end(), Position{column, row});
    position_of_entry_.push_back(static_cast<int>(found - positions_.begin()));
  }

  constexpr auto no_memory = "the memory ran out in a Cholesky factorisation";
  constexpr int is_sorted = 1;
  constexpr int is_packed = 1;
  constexpr int lower_triangle = -1;
  cholmod_->matrix = cholmod_allocate_sparse(size, size, positions_.size(), is_sorted, is_packed,
                                             lower_triangle, CHOLMOD_REAL, &cholmod_->common);
  if (cholmod_->matrix == nullptr)
    throw Unproven(no_memory);
  auto* rows = static_cast<int*>(cholmod_->matrix->i);
  auto* column_starts = static_cast<int*>(cholmod_->matrix->p);
  for (int k = 0; k < count(positions_); ++k) {
    rows[k] = positions_[k].row;
    column_starts[positions_[k].column + 1] = k + 1;
  }
  cholmod_->factor = cholmod_analyze(cholmod_->matrix, &cholmod_->common);
  if (cholmod_->factor == nullptr)
    throw Unproven(no_memory);
}

DefinitenessTest::~DefinitenessTest() = default;

double DefinitenessTest::factor_norm(const std::vector<double>& entries, double shift) {
  auto* shifted = static_cast<double*>(cholmod_->matrix->x);
  for (int k = 0; k < count(positions_); ++k) {
    const bool is_diagonal = positions_[k].row == positions_[k].column;
    shifted[k] = is_diagonal ? (entries[k] - Interval(shift)).lower : entries[k];
  }
  const bool has_run = cholmod_factorize(cholmod_->matrix, cholmod_->factor, &cholmod_->common) != 0;
  const cholmod_factor& factor = *cholmod_->factor;
  const bool is_complete = has_run && cholmod_->common.status == CHOLMOD_OK && factor.minor == factor.n;
  return is_complete ? max_row_sum(factor) : HUGE_VAL;
}

// Let A be any of the matrices, with n rows, and u = 2^-53. The 2-norm of a symmetric matrix is at most the
// largest row sum of any bound on the sizes of its entries. CHOLMOD's permutation changes none of what
// follows.
//  1. Scale: S = T A T, with any positive diagonal T, has eigenvalues of the same signs as A, by Sylvester's
//     law of inertia. With a diagonal near 1 in size, one shift suits all rows.
//  2. Let M be the midpoints of the enclosure of S, and r the largest row sum of its radii. Then
//     S >= M - r I.
//  3. Factorise N = M - C, where C is diagonal and C >= c I. If that runs to its end, the computed factors
//     obey
//       L D L^T = N + E,   |E| <= gamma_(n+1) |L| |D| |L^T|,   gamma_k = k u / (1 - k u),
//     for any order of summation (Higham, Accuracy and Stability of Numerical Algorithms, theorem 10.3; its
//     proof uses neither that N is definite nor that D = I). Multiplying by a pivot's reciprocal, in place of
//     dividing, makes that gamma_(n+2). So with v the largest row sum of |L| |D| |L^T|, we have
//     N >= L D L^T - gamma_(n+2) v I.
//  4. Together, S >= L D L^T + (c - r - gamma_(n+2) v) I. If c > r + gamma_(n+2) v, each
//     eigenvalue of S lies above the matching one of L D L^T, which has the signs of D.
// The code asks for c > 2 r + 4 (n + 2) u v. As n < 2^31, gamma_(n+2) is below 1.001 (n + 2) u, and the at
// most 2 n roundings in v change it by less than a millionth. The factors 2 and 4 cover those, and the
// roundings of the test itself. They also cover underflow, as the diagonal is near 1.
//
// ASSUMED: BLAS and LAPACK form sums of products, and solve triangular systems by substitution.
std::optional<int> DefinitenessTest::count_not_positive(const std::vector<Interval>& values) {
  PINNCHECK_ASSERT(values.size() == position_of_entry_.size(), "{} values for {} entries", values.size(),
                   position_of_entry_.size());
  std::vector<Interval> entries(positions_.size());
  for (int k = 0; k < count(values); ++k)
    entries[position_of_entry_[k]] = entries[position_of_entry_[k]] + values[k];

  // If a diagonal entry is zero, its scale is not finite, and the test fails below.
  std::vector<double> scales(size_);
  for (int k = 0; k < count(positions_); ++k)
    if (positions_[k].row == positions_[k].column)
      scales[positions_[k].row] = 1 / std::sqrt(entries[k].magnitude());

  std::vector<double> midpoints(positions_.size());
  std::vector<Interval> row_radii(size_);
  for (int k = 0; k < count(positions_); ++k) {
    const auto [column, row] = positions_[k];
    const Interval scaled = entries[k] * scales[row] * scales[column];
    if (!scaled.is_finite() || !(scales[row] > 0))
      return std::nullopt;
    midpoints[k] = scaled.middle();
    row_radii[row] = row_radii[row] + scaled.radius();
    if (row != column)
      row_radii[column] = row_radii[column] + scaled.radius();
  }
  double radius = 0;
  for (const Interval& sum : row_radii)
    radius = std::max(radius, sum.upper);

  const double gamma = 4 * (size_ + 2.0) * 0x1p-53;
  const auto needed_shift = [&](double shift) { return 2 * radius + gamma * factor_norm(midpoints, shift); };
  // These two steer only, and are empirical. v is known only after a factorisation, so the first shift rests
  // on a guess. If that is too low, the second leaves room for v to change with the shift. Larger ones would
  // refuse more definite matrices.
  constexpr double guessed_factor_norm = 40;
  constexpr double headroom = 1.5;
  const double first_shift = 2 * radius + guessed_factor_norm * gamma;
  const double needed = needed_shift(first_shift);
  const double second_shift = headroom * needed;
  if (needed < first_shift || (std::isfinite(second_shift) && needed_shift(second_shift) < second_shift))
    return count_pivots_not_positive(*cholmod_->factor);
  return std::nullopt;
}

} // namespace pinncheck::enclosure
