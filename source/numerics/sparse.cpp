#include "numerics/sparse.h"

#include "support/assertions.h"
#include "support/containers.h"
#include <pinncheck/errors.h>

// As in dense.cpp: Eigen's templates must be the same in every file.
#ifndef EIGEN_USE_BLAS
#define EIGEN_USE_BLAS
#endif
#include <Eigen/CholmodSupport>

namespace pinncheck::inline numerics {

std::vector<double> solve_definite(const std::vector<SparseEntry>& entries,
                                   std::vector<double> right_hand_side) {
  const int n = count(right_hand_side);
  if (n == 0)
    return right_hand_side;
  std::vector<Eigen::Triplet<double>> triplets;
  triplets.reserve(entries.size());
  for (const auto& [row, column, value] : entries) {
    PINNCHECK_ASSERT(0 <= column && column <= row && row < n, "entry ({}, {}) of order {}", row, column, n);
    triplets.emplace_back(row, column, value);
  }
  Eigen::SparseMatrix<double> matrix(n, n);
  matrix.setFromTriplets(triplets.begin(), triplets.end());

  Eigen::CholmodDecomposition<Eigen::SparseMatrix<double>, Eigen::Lower> solver;
  solver.cholmod().print = 0;
  // Eigen does not look at CHOLMOD's status, and would go on without a factor if memory ran out.
  const auto check_success = [&] {
    if (solver.info() != Eigen::Success || solver.cholmod().status < CHOLMOD_OK)
      throw ComputationError(
          "a sparse matrix is not positive definite, or the memory ran out in factorising it.");
  };
  solver.analyzePattern(matrix);
  check_success();
  solver.factorize(matrix);
  check_success();
  const Eigen::VectorXd solution = solver.solve(Eigen::VectorXd::Map(right_hand_side.data(), n));
  check_success();
  return {solution.begin(), solution.end()};
}

} // namespace pinncheck::inline numerics
