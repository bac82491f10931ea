#pragma once

// L D L^T with pivoting, by MUMPS on one rank. Unlike Amesos, this tells the inertia.

#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace pinncheck::linear_algebra {

/// Factorises symmetric matrices of one sparsity pattern, which may be indefinite. All ranks must make the
/// same calls. They throw OutOfMemory, or a ComputationError if MUMPS fails otherwise.
class SymmetricFactorization {
public:
  /// Entry k lies at (rows[k], columns[k]), in one triangle. Entries at one place add up.
  SymmetricFactorization(int size, std::vector<int> rows, std::vector<int> columns);
  SymmetricFactorization(const SymmetricFactorization&) = delete;
  SymmetricFactorization& operator=(const SymmetricFactorization&) = delete;
  ~SymmetricFactorization();

  /// Returns the number of negative eigenvalues; nothing if the matrix is singular.
  std::optional<int> factorize(std::vector<double> values);

  /// Overwrites a right side with the solution for the last matrix, which must be regular.
  void solve(std::span<double> vector);

private:
  struct Mumps;
  std::unique_ptr<Mumps> mumps_;
};

} // namespace pinncheck::linear_algebra
