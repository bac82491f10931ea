#pragma once

// The direct solver behind LinearSolver.

#include "linear_algebra/matrix.h"

class Amesos_BaseSolver;
class Epetra_LinearProblem;

namespace pinncheck::linear_algebra {

/// A sparse LU factorisation through Amesos: KLU for a small matrix, and MUMPS for a large one. All methods
/// are collective.
///
/// It throws SingularMatrix at a zero pivot, OutOfMemory if the factors do not fit, and a ComputationError
/// for any other failure. A matrix that is singular only up to rounding passes, and gives huge solutions.
class Factorization {
public:
  /// `matrix` must outlive this object.
  explicit Factorization(Epetra_CrsMatrix& matrix);
  ~Factorization();

  [[nodiscard]] DofVector solve(const DofVector& right_side);

private:
  [[nodiscard]] bool uses_mumps() const;
  void factorize_with_klu();
  void factorize_with_mumps();
  /// INFOG(`number`), which all ranks share. MUMPS counts from 1.
  [[nodiscard]] int mumps_info(int number) const;
  [[noreturn]] void throw_failure() const;

  const Epetra_CrsMatrix& matrix_;
  std::unique_ptr<Epetra_LinearProblem> problem_;
  std::unique_ptr<Amesos_BaseSolver> solver_;
};

} // namespace pinncheck::linear_algebra
