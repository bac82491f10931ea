#include "linear_algebra/shifted_solver.h"

#include "linear_algebra/solver_errors.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <umfpack.h>

#include <algorithm>
#include <numeric>
#include <optional>

// UMFPACK takes a matrix by columns. It is given our rows for those, and then solves with the transpose.
namespace pinncheck::linear_algebra {
namespace {

using Control = std::array<double, UMFPACK_CONTROL>;
using Complex = std::complex<double>;

Control make_control(bool is_saddle_point = false) {
  Control control{};
  umfpack_zl_defaults(control.data());
  // Minimum degree, or nested dissection if that leaves much fill.
  control[UMFPACK_ORDERING] = UMFPACK_ORDERING_CHOLMOD;
  // Newton's method refines the solution anyway.
  control[UMFPACK_IRSTEP] = 0;
  if (is_saddle_point) {
    control[UMFPACK_STRATEGY] = UMFPACK_STRATEGY_SYMMETRIC;
    control[UMFPACK_SYM_PIVOT_TOLERANCE] = std::numeric_limits<double>::epsilon();
  }
  return control;
}

/// UMFPACK's packed form of complex numbers is that of std::complex.
double* packed(std::vector<Complex>& numbers) {
  return reinterpret_cast<double*>(numbers.data());
}

struct Pattern {
  std::vector<long> row_starts{0};
  std::vector<long> columns;
};

Pattern pattern_of(const std::vector<PencilEntry>& entries) {
  Pattern pattern;
  pattern.row_starts.resize(entries.back().row + 2);
  pattern.columns.reserve(entries.size());
  for (const PencilEntry& entry : entries) {
    ++pattern.row_starts[entry.row + 1];
    pattern.columns.push_back(entry.column);
  }
  std::partial_sum(pattern.row_starts.begin(), pattern.row_starts.end(), pattern.row_starts.begin());
  return pattern;
}

/// The place of an entry in the pattern, if it has one.
std::optional<long> find_entry(const Pattern& pattern, long row, long column) {
  const auto end = pattern.columns.begin() + pattern.row_starts[row + 1];
  const auto found = std::lower_bound(pattern.columns.begin() + pattern.row_starts[row], end, column);
  return found != end && *found == column ? std::optional(found - pattern.columns.begin()) : std::nullopt;
}

bool is_zero_on_diagonal(const PencilEntry& entry) {
  return entry.row == entry.column && entry.coefficients == std::array{0.0, 0.0, 0.0};
}

/// Pivots off the diagonal make the factors of a saddle point several times larger. So each zero on the
/// diagonal becomes a small part of what eliminating its neighbours would put there. The matrix is then
/// quasi-definite, and any order of diagonal pivots will do (Vanderbei 1995).
void regularize(const std::vector<PencilEntry>& entries, const Pattern& pattern,
                std::vector<Complex>& values) {
  // The root of the rounding: the change to the matrix and the growth in its factors then cost equally many
  // digits.
  constexpr double fraction = 1e-8;
  for (int k = 0; k < count(entries); ++k) {
    if (!is_zero_on_diagonal(entries[k]))
      continue;
    const long row = entries[k].row;
    Complex schur = 0;
    for (long j = pattern.row_starts[row]; j < pattern.row_starts[row + 1]; ++j) {
      const std::optional<long> diagonal = find_entry(pattern, pattern.columns[j], pattern.columns[j]);
      const std::optional<long> mirrored = find_entry(pattern, pattern.columns[j], row);
      if (diagonal && mirrored && !is_zero_on_diagonal(entries[*diagonal]))
        schur -= values[j] * values[*mirrored] / values[*diagonal];
    }
    values[k] = fraction * schur;
  }
}

std::vector<Complex> values_at(const std::vector<PencilEntry>& entries, const Pattern& pattern,
                               Complex shift) {
  std::vector<Complex> values;
  values.reserve(entries.size());
  const Complex square = shift * shift;
  for (const PencilEntry& entry : entries)
    values.push_back(entry.coefficients[0] + entry.coefficients[1] * shift + entry.coefficients[2] * square);
  regularize(entries, pattern, values);
  return values;
}

/// Collective. `status` is the one of largest magnitude that UMFPACK has given this rank.
void throw_if_failed(long status, long n_rows) {
  if (parallel::any(status == UMFPACK_ERROR_out_of_memory))
    throw_out_of_memory(n_rows);
  if (parallel::any(status < 0 || status == UMFPACK_WARNING_singular_matrix))
    throw SingularMatrix();
}

} // namespace

struct ShiftedSolver::Factors {
  Factors() = default;
  Factors(const Factors&) = delete;
  Factors& operator=(const Factors&) = delete;
  ~Factors() { umfpack_zl_free_numeric(&numeric); }

  void* numeric = nullptr;
  std::array<double, UMFPACK_INFO> info = {};
};

ShiftedSolver::ShiftedSolver(const std::vector<PencilEntry>& entries, const std::vector<Complex>& shifts)
    : first_owned_row_(entries.empty() ? 0 : entries.front().row), factors_(shifts.size()) {
  const std::vector<PencilEntry> gathered =
      parallel::ranks() > 1 ? parallel::gather(entries) : std::vector<PencilEntry>{};
  const std::vector<PencilEntry>& all = parallel::ranks() > 1 ? gathered : entries;
  const Pattern pattern = pattern_of(all);
  n_rows_ = count(pattern.row_starts) - 1;
  const Control control = make_control(std::ranges::any_of(all, is_zero_on_diagonal));

  // The values tell UMFPACK whether the diagonal can serve for pivots. One analysis serves all shifts.
  void* symbolic = nullptr;
  std::vector<Complex> typical_values = values_at(all, pattern, shifts.front());
  const long status =
      umfpack_zl_symbolic(n_rows_, n_rows_, pattern.row_starts.data(), pattern.columns.data(),
                          packed(typical_values), nullptr, &symbolic, control.data(), nullptr);
  const std::shared_ptr<void> analysis(symbolic, [](void* object) { umfpack_zl_free_symbolic(&object); });
  throw_if_failed(status, n_rows_);

  std::vector<int> indices(shifts.size());
  std::iota(indices.begin(), indices.end(), 0);
  const std::vector<int> owned = parallel::locally_owned(indices);
  parallel::for_each_together(count(owned), [&](int i) {
    auto factors = std::make_unique<Factors>();
    std::vector<Complex> values = values_at(all, pattern, shifts[owned[i]]);
    umfpack_zl_numeric(pattern.row_starts.data(), pattern.columns.data(), packed(values), nullptr,
                       analysis.get(), &factors->numeric, control.data(), factors->info.data());
    factors_[owned[i]] = std::move(factors);
  });

  long worst_status = UMFPACK_OK;
  for (const int k : owned) {
    const std::array<double, UMFPACK_INFO>& info = factors_[k]->info;
    // Errors are negative, and come before the warning.
    if (worst_status >= 0 &&
        (info[UMFPACK_STATUS] < 0 || info[UMFPACK_STATUS] == UMFPACK_WARNING_singular_matrix))
      worst_status = static_cast<long>(info[UMFPACK_STATUS]);
    factorization_flops_ += info[UMFPACK_FLOPS];
    factor_entries_ += info[UMFPACK_LNZ] + info[UMFPACK_UNZ];
  }
  throw_if_failed(worst_status, n_rows_);
  factorization_flops_ = parallel::sum(factorization_flops_);
  factor_entries_ = parallel::sum(factor_entries_);
}

ShiftedSolver::~ShiftedSolver() = default;

Table ShiftedSolver::solve(const Table& right_sides) const {
  const int n_shifts = count(factors_);
  const int n_owned = right_sides.points();
  std::vector<std::vector<Complex>> vectors(n_shifts);
  for (int k = 0; k < n_shifts; ++k) {
    vectors[k].reserve(n_owned);
    for (int i = 0; i < n_owned; ++i)
      vectors[k].emplace_back(right_sides[2 * k][i], right_sides[2 * k + 1][i]);
    if (parallel::ranks() > 1)
      vectors[k] = parallel::gather(vectors[k]);
  }
  const Control control = make_control();
  parallel::for_each(n_shifts, [&](int k) {
    std::vector<Complex> solution(factors_[k] ? n_rows_ : 0);
    if (factors_[k])
      umfpack_zl_solve(UMFPACK_Aat, nullptr, nullptr, nullptr, nullptr, packed(solution), nullptr,
                       packed(vectors[k]), nullptr, factors_[k]->numeric, control.data(), nullptr);
    vectors[k] = std::move(solution);
  });
  Table solutions(2 * n_shifts, n_owned);
  for (int k = 0; k < n_shifts; ++k) {
    // One rank has the whole solution, and the others nothing.
    if (parallel::ranks() > 1)
      vectors[k] = parallel::gather(vectors[k]);
    for (int i = 0; i < n_owned; ++i) {
      solutions[2 * k][i] = vectors[k][first_owned_row_ + i].real();
      solutions[2 * k + 1][i] = vectors[k][first_owned_row_ + i].imag();
    }
  }
  return solutions;
}

} // namespace pinncheck::linear_algebra
