#include "numerics/dense.h"

#include "support/errors.h"
#include "support/parallel.h"

// Fortran passes the length of each character argument last.
extern "C" {
// NOLINTBEGIN(readability-identifier-naming)
void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*, const double*,
            const int*, const double*, const int*, const double*, double*, const int*, std::size_t,
            std::size_t);
void dgemv_(const char*, const int*, const int*, const double*, const double*, const int*, const double*,
            const int*, const double*, double*, const int*, std::size_t);
void dpotrs_(const char*, const int*, const int*, const double*, const int*, double*, const int*, int*,
             std::size_t);
void dgetrf_(const int*, const int*, double*, const int*, int*, int*);
void dgetrs_(const char*, const int*, const int*, const double*, const int*, const int*, double*, const int*,
             int*, std::size_t);
void dpotrf_(const char*, const int*, double*, const int*, int*, std::size_t);
void dtrsm_(const char*, const char*, const char*, const char*, const int*, const int*, const double*,
            const double*, const int*, double*, const int*, std::size_t, std::size_t, std::size_t,
            std::size_t);
void dsyev_(const char*, const char*, const int*, double*, const int*, double*, double*, const int*, int*,
            std::size_t, std::size_t);
// NOLINTEND(readability-identifier-naming)
}

namespace pinncheck::inline numerics {

Table times_transposed(const Table& a, const Table& b) {
  Table result(a.rows(), b.rows());
  const int rows = a.rows();
  const int columns = b.rows();
  const int inner = a.points();
  const double one = 1;
  const double zero = 0;
  if (rows > 0 && columns > 0 && inner > 0)
    dgemm_("T", "N", &columns, &rows, &inner, &one, b[0], &inner, a[0], &inner, &zero, result[0], &columns, 1,
           1);
  return result;
}

std::vector<double> solve_dense(Table a, std::vector<double> right) {
  const int n = a.rows();
  if (n == 0)
    return right;
  const int one = 1;
  int status = 0;
  std::vector<int> pivots(n);
  dgetrf_(&n, &n, a[0], &n, pivots.data(), &status);
  if (status != 0)
    throw ComputationError("a small linear system is singular.");
  dgetrs_("T", &n, &one, a[0], &n, pivots.data(), right.data(), &n, &status, 1);
  return right;
}

std::vector<double> inverse_forms(Table a, Table vectors) {
  const int n = a.rows();
  const int columns = vectors.points();
  const double one = 1;
  int status = 0;
  dpotrf_("U", &n, a[0], &n, &status, 1);
  if (status != 0)
    throw ComputationError("a Gram matrix is not positive definite.");
  dtrsm_("R", "U", "N", "N", &columns, &n, &one, a[0], &n, vectors[0], &columns, 1, 1, 1, 1);
  std::vector<double> forms(columns);
  for (int i = 0; i < n; ++i)
    for (int k = 0; k < columns; ++k)
      forms[k] += vectors[i][k] * vectors[i][k];
  return forms;
}

std::vector<double> symmetric_eigenvalues(const Table& a) {
  const int n = a.rows();
  Table symmetric(n, n);
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      symmetric[i][j] = (a[i][j] + a[j][i]) / 2;
  const int room = 3 * n;
  int status = 0;
  std::vector<double> values(n);
  std::vector<double> work(room);
  dsyev_("N", "U", &n, symmetric[0], &n, values.data(), work.data(), &room, &status, 1, 1);
  if (status != 0)
    throw ComputationError("the eigenvalues of a coefficient matrix were not found.");
  return values;
}

std::vector<double> times(const Table& a, const std::vector<double>& x, bool by_transpose) {
  const int rows = a.rows();
  const int columns = a.points();
  const int step = 1;
  const double one = 1;
  std::vector<double> result(by_transpose ? columns : rows);
  dgemv_(by_transpose ? "N" : "T", &columns, &rows, &one, a[0], &columns, x.data(), &step, &one,
         result.data(), &step, 1);
  return result;
}

Table lower_gram(const Table& a, bool of_columns) {
  constexpr int band = 96;
  const int n = of_columns ? a.points() : a.rows();
  const int inner = of_columns ? a.rows() : a.points();
  const int stride = a.points();
  const double one = 1;
  const int bands = (n + band - 1) / band;
  Table result(n, n);
  parallel::for_each(bands, [&](int k) {
    const int first = (bands - 1 - k) * band;
    const int height = std::min(band, n - first);
    const int length = first + height;
    dgemm_(of_columns ? "N" : "T", of_columns ? "T" : "N", &length, &height, &inner, &one, a[0], &stride,
           of_columns ? a[0] + first : a[first], &stride, &one, result[first], &n, 1, 1);
  });
  return result;
}

std::optional<Table> cholesky_factor(Table a, double shift) {
  const int n = a.rows();
  for (int i = 0; i < n; ++i)
    a[i][i] += shift;
  int status = 0;
  dpotrf_("U", &n, a[0], &n, &status, 1);
  return status == 0 ? std::optional(std::move(a)) : std::nullopt;
}

std::vector<double> solve_factored(const Table& factor, std::vector<double> right) {
  const int n = factor.rows();
  const int one = 1;
  int status = 0;
  dpotrs_("U", &n, &one, factor[0], &n, right.data(), &n, &status, 1);
  return right;
}

} // namespace pinncheck::inline numerics
