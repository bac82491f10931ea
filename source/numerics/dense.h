#pragma once

#include "numerics/table.h"

#include <complex>
#include <optional>

/// Dense linear algebra on one rank, by BLAS and LAPACK. A matrix is a Table, so entry (i, j) is `a[i][j]`.
namespace pinncheck::inline numerics {

/// A B^T, for `a` of m x k and `b` of n x k. Entry (i, j) is the dot product of row i of `a` with row j of
/// `b`, summed in an order that BLAS chooses.
Table times_transposed(const Table& a, const Table& b);

/// A B, for `a` of m x k and `b` of k x n.
Table times(const Table& a, const Table& b);

enum class Transpose { no, yes };

/// A x, or A^T x.
std::vector<double> times(const Table& a, const std::vector<double>& x, Transpose transpose = Transpose::no);

enum class GramOf { rows, columns };

/// The Gram matrix of the rows, A A^T, or that of the columns, A^T A. Only the lower triangle
/// with the diagonal may be read. It uses all threads, and no bit of the result depends on their number.
Table lower_gram(const Table& a, GramOf vectors);

/// The x with A x = `right_hand_side`, by LU factorisation with partial pivoting. Throws a ComputationError
/// if a pivot is exactly zero; a matrix that is only nearly singular is not noticed.
std::vector<double> solve_dense(Table a, std::vector<double> right_hand_side);

/// The L with L L^T = A + `shift` I, or nothing if that matrix is not positive definite. Only the lower
/// triangle of `a` is read, and only that of the result holds L.
std::optional<Table> cholesky_factor(Table a, double shift);

/// The x with L L^T x = `right_hand_side`, where `factor` is the L of `cholesky_factor`.
std::vector<double> solve_factored(const Table& factor, std::vector<double> right_hand_side);

/// v^T A^-1 v for each column v of `vectors`. `a` is symmetric, and only its lower triangle is read. Throws a
/// ComputationError if it is not positive definite.
std::vector<double> inverse_forms(Table a, Table vectors);

/// A = V B V^-1, where B is block diagonal: 1 x 1 for a real eigenvalue, and 2 x 2 for a conjugate pair.
struct RealEigenbasis {
  /// Those of a pair follow each other, that with the positive imaginary part first.
  std::vector<std::complex<double>> eigenvalues;
  /// V. The two columns of a pair are the real and the imaginary part of the first one's eigenvector.
  Table vectors;
};
RealEigenbasis real_eigenbasis(const Table& a);

/// A^-1. Throws as `solve_dense` does.
Table inverse(const Table& a);

/// The finite eigenvalues of A x = lambda B x, in no order. There are none if an entry is not finite.
std::vector<std::complex<double>> generalized_eigenvalues(Table a, Table b);

/// The eigenvalues of (A + A^T) / 2 in rising order. Throws a ComputationError if they are not found.
///
/// They come from LAPACK's dsyev, which is backward stable: each is off by at most a modest multiple of the
/// machine epsilon times the largest eigenvalue in magnitude. For a proven bound, use
/// `enclosure::least_eigenvalue`.
std::vector<double> symmetric_eigenvalues(const Table& a);

struct SymmetricEigenbasis {
  /// In rising order.
  std::vector<double> values;
  /// A row for each. They are orthonormal.
  Table vectors;
};
/// The same with eigenvectors.
SymmetricEigenbasis symmetric_eigenbasis(const Table& a);

} // namespace pinncheck::inline numerics
