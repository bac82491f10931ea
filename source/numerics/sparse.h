#pragma once

#include <vector>

/// A direct solver for sparse symmetric systems that one rank holds whole. Those of the finite element method
/// are distributed, and have their solvers in linear_algebra/.
namespace pinncheck::inline numerics {

/// An entry in the lower triangle of a symmetric matrix: row >= column. Entries at one place add up.
struct SparseEntry {
  int row = 0;
  int column = 0;
  double value = 0;
};

/// The x with A x = `right_hand_side` for a positive definite A, by CHOLMOD's sparse Cholesky factorisation.
/// Throws a ComputationError if that breaks down. Success does not prove that A is definite: on a small
/// matrix CHOLMOD computes L D L^T, and accepts a negative pivot.
std::vector<double> solve_definite(const std::vector<SparseEntry>& entries,
                                   std::vector<double> right_hand_side);

} // namespace pinncheck::inline numerics
