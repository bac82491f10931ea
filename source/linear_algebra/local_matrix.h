#pragma once

// Sparse matrices and vectors that one rank holds whole.

// As in numerics/dense.cpp: Eigen's templates must be the same in every file.
#ifndef EIGEN_USE_BLAS
#define EIGEN_USE_BLAS
#endif
#include <Eigen/SparseCore>

#include <vector>

namespace pinncheck::linear_algebra {

using LocalMatrix = Eigen::SparseMatrix<double>;
using LocalVector = Eigen::VectorXd;
using LocalEntries = std::vector<Eigen::Triplet<double>>;

/// Entries at one place add up.
LocalMatrix matrix_from(long n_rows, long n_columns, const LocalEntries& entries);

/// (A + A^T) / 2
LocalMatrix symmetric_part(const LocalMatrix& a);

/// Z^T A Z
LocalMatrix restricted(const LocalMatrix& a, const LocalMatrix& z);

/// The matrix whose columns are the unit vectors of the entries that are chosen.
LocalMatrix selection(const std::vector<bool>& is_chosen);

/// [[A, B^T], [B, C]]
LocalMatrix symmetric_blocks(const LocalMatrix& a, const LocalMatrix& b, const LocalMatrix& c);

} // namespace pinncheck::linear_algebra
