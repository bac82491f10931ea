#pragma once

#include "linear_algebra/vector.h"
#include "numerics/table.h"

#include <array>
#include <complex>
#include <memory>
#include <vector>

// The complex systems into which an implicit Runge-Kutta step falls apart. Epetra has no complex numbers, so
// UMFPACK factorises them. They are independent, and threads and ranks share them out.
namespace pinncheck::linear_algebra {

/// One entry of the matrix polynomial A(s) = A_0 + s A_1 + s^2 A_2.
struct PencilEntry {
  GlobalIndex row = 0;
  GlobalIndex column = 0;
  std::array<double, 3> coefficients = {};
};

/// Solves with A(s) for several shifts s. All methods but the accessors are collective.
class ShiftedSolver {
public:
  /// `entries` are those of this rank's rows, by row and then by column, and each row has one at least.
  /// Throws SingularMatrix or OutOfMemory.
  ShiftedSolver(const std::vector<PencilEntry>& entries, const std::vector<std::complex<double>>& shifts);
  ~ShiftedSolver();

  /// Rows 2 k and 2 k + 1 hold the real and the imaginary part of the vector for shift k, at this rank's
  /// entries.
  [[nodiscard]] Table solve(const Table& right_sides) const;

  /// For all shifts together: the operations that factorising took, and the entries of the factors.
  [[nodiscard]] double factorization_flops() const { return factorization_flops_; }
  [[nodiscard]] double factor_entries() const { return factor_entries_; }

private:
  struct Factors;

  long n_rows_ = 0;
  long first_owned_row_ = 0;
  /// By shift. Those of other ranks are null.
  std::vector<std::unique_ptr<Factors>> factors_;
  double factorization_flops_ = 0;
  double factor_entries_ = 0;
};

} // namespace pinncheck::linear_algebra
