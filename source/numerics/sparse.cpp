#include "numerics/sparse.h"

#include "support/errors.h"

#include <algorithm>
#include <cholmod.h>

namespace pinncheck::inline numerics {

std::vector<double> solve_definite(const std::vector<SparseEntry>& entries, std::vector<double> right) {
  const std::size_t size = right.size();
  cholmod_common common;
  cholmod_start(&common);
  common.print = 0;
  cholmod_triplet* triplet = cholmod_allocate_triplet(size, size, entries.size(), -1, CHOLMOD_REAL, &common);
  for (std::size_t k = 0; triplet != nullptr && k < entries.size(); ++k, ++triplet->nnz) {
    static_cast<int*>(triplet->i)[k] = entries[k].row;
    static_cast<int*>(triplet->j)[k] = entries[k].column;
    static_cast<double*>(triplet->x)[k] = entries[k].value;
  }
  // Each call passes on the null result of an earlier one that failed.
  cholmod_sparse* matrix = cholmod_triplet_to_sparse(triplet, 0, &common);
  cholmod_factor* factor = cholmod_analyze(matrix, &common);
  const bool is_definite = cholmod_factorize(matrix, factor, &common) != 0 && factor->minor == size;
  cholmod_dense given{size, 1, size, size, right.data(), nullptr, CHOLMOD_REAL, CHOLMOD_DOUBLE};
  cholmod_dense* solution = is_definite ? cholmod_solve(CHOLMOD_A, factor, &given, &common) : nullptr;
  const bool is_solved = solution != nullptr;
  if (is_solved)
    std::copy_n(static_cast<const double*>(solution->x), size, right.begin());
  cholmod_free_dense(&solution, &common);
  cholmod_free_factor(&factor, &common);
  cholmod_free_sparse(&matrix, &common);
  cholmod_free_triplet(&triplet, &common);
  cholmod_finish(&common);
  if (!is_solved)
    throw ComputationError("a sparse matrix is not positive definite.");
  return right;
}

} // namespace pinncheck::inline numerics
