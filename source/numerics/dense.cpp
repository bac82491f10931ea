#include "numerics/dense.h"

#include "support/assertions.h"
#include "support/containers.h"
#include "support/parallel.h"
#include <pinncheck/errors.h>

// Eigen hands its products to BLAS, which chooses its kernels for the processor at run time. Eigen's own
// would be those of the baseline x86-64 that we compile for.
#ifndef EIGEN_USE_BLAS
#define EIGEN_USE_BLAS
#endif
// Small matrix products go to BLAS too.
#define EIGEN_GEMM_TO_COEFFBASED_THRESHOLD 0
#include <Eigen/Core>
#include <lapacke.h>

// Factorisations call LAPACKE's `_work` functions, which neither copy the matrix nor scan it for NaN.
// LAPACK stores by columns, so it takes a Table for its transpose, and our lower triangle for its upper one.
namespace pinncheck::inline numerics {
namespace {

using RowMajorMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// The rows of a Gram matrix that one task computes. The number is fixed, so that BLAS gets the same calls
/// with any number of threads. Its value is empirical: thinner bands make BLAS less efficient, and thicker
/// ones give fewer tasks and waste more work above the diagonal.
constexpr int gram_band_rows = 96;

/// Views that share the memory of their argument.
Eigen::Map<RowMajorMatrix> as_matrix(Table& table) {
  return {table[0], table.rows(), table.points()};
}
Eigen::Map<const RowMajorMatrix> as_matrix(const Table& table) {
  return {table[0], table.rows(), table.points()};
}

/// The order of a square matrix.
int order_of_square(const Table& a) {
  PINNCHECK_ASSERT(a.rows() == a.points(), "a {} x {} matrix is not square", a.rows(), a.points());
  return a.rows();
}

/// LAPACK's `job` is 'V' for the vectors too, and 'N' for the values alone.
SymmetricEigenbasis diagonalized(const Table& a, char job) {
  const int n = order_of_square(a);
  SymmetricEigenbasis basis{std::vector<double>(n), Table(n, n)};
  as_matrix(basis.vectors) = (as_matrix(a) + as_matrix(a).transpose()) / 2;
  std::vector<double> workspace(3 * n); // dsyev needs 3 n - 1.
  if (n > 0 && LAPACKE_dsyev_work(LAPACK_COL_MAJOR, job, 'U', n, basis.vectors[0], n, basis.values.data(),
                                  workspace.data(), count(workspace)) != 0)
    throw ComputationError("the eigenvalues of a coefficient matrix were not found.");
  return basis;
}

/// `Matrix` is a view of a table or of its transpose, here and below.
template <class Matrix>
std::vector<double> matrix_times_vector(const Matrix& a, const std::vector<double>& x) {
  PINNCHECK_ASSERT(a.cols() == count(x), "{} columns times a vector of {}", a.cols(), x.size());
  std::vector<double> product(a.rows());
  Eigen::VectorXd::Map(product.data(), a.rows()).noalias() += a * Eigen::VectorXd::Map(x.data(), a.cols());
  return product;
}

/// A A^T in bands of rows, each from the first column to the end of its diagonal block.
template <class Matrix>
Table lower_gram_of_rows(const Matrix& a) {
  const int n = a.rows();
  const int n_bands = (n + gram_band_rows - 1) / gram_band_rows;
  Table gram(n, n);
  parallel::for_each(n_bands, [&](int task) {
    // The last band is the longest, and is started first.
    const int first_row = (n_bands - 1 - task) * gram_band_rows;
    const int n_rows = std::min(gram_band_rows, n - first_row);
    const int n_columns = first_row + n_rows;
    as_matrix(gram).block(first_row, 0, n_rows, n_columns).noalias() +=
        a.middleRows(first_row, n_rows) * a.topRows(n_columns).transpose();
  });
  return gram;
}

} // namespace

Table times_transposed(const Table& a, const Table& b) {
  PINNCHECK_ASSERT(a.points() == b.points(), "rows of {} times rows of {}", a.points(), b.points());
  Table product(a.rows(), b.rows());
  // A new table is zero, and `=` would clear it again.
  as_matrix(product).noalias() += as_matrix(a) * as_matrix(b).transpose();
  return product;
}

std::vector<double> times(const Table& a, const std::vector<double>& x, Transpose transpose) {
  if (transpose == Transpose::yes)
    return matrix_times_vector(as_matrix(a).transpose(), x);
  return matrix_times_vector(as_matrix(a), x);
}

Table lower_gram(const Table& a, GramOf vectors) {
  if (vectors == GramOf::columns)
    return lower_gram_of_rows(as_matrix(a).transpose());
  return lower_gram_of_rows(as_matrix(a));
}

std::vector<double> solve_dense(Table a, std::vector<double> right_hand_side) {
  const int n = order_of_square(a);
  PINNCHECK_ASSERT(count(right_hand_side) == n, "{} values for {} equations", right_hand_side.size(), n);
  if (n == 0)
    return right_hand_side;
  std::vector<int> pivots(n);
  if (LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, n, n, a[0], n, pivots.data()) != 0)
    throw ComputationError("a small linear system is singular.");
  LAPACKE_dgetrs_work(LAPACK_COL_MAJOR, 'T', n, 1, a[0], n, pivots.data(), right_hand_side.data(), n);
  return right_hand_side;
}

std::optional<Table> cholesky_factor(Table a, double shift) {
  const int n = order_of_square(a);
  as_matrix(a).diagonal().array() += shift;
  if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', n, a[0], n) != 0)
    return std::nullopt;
  return a;
}

std::vector<double> solve_factored(const Table& factor, std::vector<double> right_hand_side) {
  const int n = order_of_square(factor);
  PINNCHECK_ASSERT(count(right_hand_side) == n, "{} values for {} equations", right_hand_side.size(), n);
  LAPACKE_dpotrs_work(LAPACK_COL_MAJOR, 'U', n, 1, factor[0], n, right_hand_side.data(), n);
  return right_hand_side;
}

std::vector<double> inverse_forms(Table a, Table vectors) {
  PINNCHECK_ASSERT(vectors.rows() == a.rows(), "vectors of {} for {} rows", vectors.rows(), a.rows());
  const std::optional<Table> factor = cholesky_factor(std::move(a), 0);
  if (!factor)
    throw ComputationError("a Gram matrix is not positive definite.");
  // With A = L L^T, the form is |L^-1 v|^2.
  as_matrix(*factor).triangularView<Eigen::Lower>().solveInPlace(as_matrix(vectors));
  std::vector<double> forms(vectors.points());
  for (int i = 0; i < vectors.rows(); ++i)
    for (int k = 0; k < vectors.points(); ++k)
      forms[k] += vectors[i][k] * vectors[i][k];
  return forms;
}

std::vector<double> symmetric_eigenvalues(const Table& a) {
  return diagonalized(a, 'N').values;
}

SymmetricEigenbasis symmetric_eigenbasis(const Table& a) {
  return diagonalized(a, 'V');
}

Table times(const Table& a, const Table& b) {
  PINNCHECK_ASSERT(a.points() == b.rows(), "{} columns times {} rows", a.points(), b.rows());
  Table product(a.rows(), b.points());
  as_matrix(product).noalias() += as_matrix(a) * as_matrix(b);
  return product;
}

Table inverse(const Table& a) {
  const int n = order_of_square(a);
  Table result(n, n);
  for (int column = 0; column < n; ++column) {
    std::vector<double> unit_vector(n);
    unit_vector[column] = 1;
    const std::vector<double> solution = solve_dense(a, unit_vector);
    for (int row = 0; row < n; ++row)
      result[row][column] = solution[row];
  }
  return result;
}

RealEigenbasis real_eigenbasis(const Table& a) {
  const int n = order_of_square(a);
  Table entries = a;
  std::vector<double> real(n);
  std::vector<double> imaginary(n);
  RealEigenbasis basis{.eigenvalues = {}, .vectors = Table(n, n)};
  if (LAPACKE_dgeev(LAPACK_ROW_MAJOR, 'N', 'V', n, entries[0], n, real.data(), imaginary.data(), nullptr, n,
                    basis.vectors[0], n) != 0)
    throw ComputationError("the eigenvalues of a small matrix were not found.");
  for (int k = 0; k < n; ++k)
    basis.eigenvalues.emplace_back(real[k], imaginary[k]);
  return basis;
}

std::vector<std::complex<double>> generalized_eigenvalues(Table a, Table b) {
  const int n = order_of_square(a);
  std::vector<double> real(n);
  std::vector<double> imaginary(n);
  std::vector<double> divisors(n);
  std::vector<std::complex<double>> eigenvalues;
  if (!as_matrix(a).allFinite() || !as_matrix(b).allFinite())
    return eigenvalues;
  if (LAPACKE_dggev(LAPACK_COL_MAJOR, 'N', 'N', n, a[0], n, b[0], n, real.data(), imaginary.data(),
                    divisors.data(), nullptr, 1, nullptr, 1) != 0)
    throw ComputationError("the eigenvalues of a coefficient matrix were not found.");
  for (int k = 0; k < n; ++k)
    if (divisors[k] != 0)
      eigenvalues.emplace_back(real[k] / divisors[k], imaginary[k] / divisors[k]);
  return eigenvalues;
}

} // namespace pinncheck::inline numerics
