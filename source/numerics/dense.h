#pragma once

#include "numerics/table.h"
#include <optional>

/// Small dense matrices, by BLAS and LAPACK. A table's rows are the matrix's rows.
namespace pinncheck::inline numerics {

/// a * transpose(b)
Table times_transposed(const Table& a, const Table& b);

/// The x with a * x = right. Throws a ComputationError if `a` is singular.
std::vector<double> solve_dense(Table a, std::vector<double> right);

/// For each column v of `vectors`: transpose(v) * inverse(a) * v. `a` must be positive definite.
std::vector<double> inverse_forms(Table a, Table vectors);

/// The eigenvalues of the symmetric part of `a`, in rising order.
std::vector<double> symmetric_eigenvalues(const Table& a);

/// a * x, or transpose(a) * x.
std::vector<double> times(const Table& a, const std::vector<double>& x, bool by_transpose = false);

/// The lower triangle of a * transpose(a), or if `of_columns` of transpose(a) * a. It runs on all threads,
/// and does not depend on their number.
Table lower_gram(const Table& a, bool of_columns);

/// Cholesky's factor of a + shift I, from the lower triangle of `a`. Nothing if that is not positive
/// definite.
std::optional<Table> cholesky_factor(Table a, double shift);
std::vector<double> solve_factored(const Table& factor, std::vector<double> right);

} // namespace pinncheck::inline numerics
