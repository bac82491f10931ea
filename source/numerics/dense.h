#pragma once

#include "support/table.h"

/// Small dense matrices, by BLAS and LAPACK. A table's rows are the matrix's rows.
namespace pinncheck {

/// a * transpose(b)
Table times_transposed(const Table& a, const Table& b);

/// The x with a * x = right. Throws a ComputationError if `a` is singular.
std::vector<double> solve_dense(Table a, std::vector<double> right);

/// For each column v of `vectors`: transpose(v) * inverse(a) * v. `a` must be positive definite.
std::vector<double> inverse_forms(Table a, Table vectors);

/// The eigenvalues of the symmetric part of `a`, in rising order.
std::vector<double> symmetric_eigenvalues(const Table& a);

} // namespace pinncheck
