#pragma once

#include <vector>

namespace pinncheck::inline numerics {

/// An entry of a symmetric matrix, with row >= column. Entries at one place add up.
struct SparseEntry {
  int row = 0;
  int column = 0;
  double value = 0;
};

/// Solves a positive definite system on this rank, with CHOLMOD. Throws a ComputationError if it is not.
std::vector<double> solve_definite(const std::vector<SparseEntry>& entries, std::vector<double> right);

} // namespace pinncheck::inline numerics
