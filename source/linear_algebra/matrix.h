#pragma once

// The distributed sparse matrix.

#include "linear_algebra/vector.h"
#include <vector>

class Epetra_CrsMatrix;

namespace pinncheck::linear_algebra {

enum class Symmetry { symmetric, general };

struct MatrixEntry {
  GlobalIndex row = 0;
  GlobalIndex column = 0;
  double value = 0;
};

/// A square sparse matrix A, whose rows are distributed as the entries of its vectors are.
///
/// It is stored equilibrated, as R A C with diagonal matrices R and C, since the solvers compare entries with
/// one another and those of A come in the user's units. Every method but `equilibrated` speaks of A itself.
/// Copies share their entries. Products, `local_entries` and `transposed` are collective.
class Matrix {
public:
  /// Takes over `entries`, which hold A, and scales them in place. `row_scales` and `column_scales` are the
  /// diagonals of R and C. They should be powers of two, so that scaling rounds nothing, and must be equal
  /// for a symmetric matrix.
  Matrix(std::shared_ptr<Epetra_CrsMatrix> entries, Symmetry symmetry, DofVector row_scales,
         DofVector column_scales);

  [[nodiscard]] bool is_symmetric() const { return symmetry_ == Symmetry::symmetric; }
  /// Over all ranks, stored zeros included.
  [[nodiscard]] long long n_stored_entries() const;

  [[nodiscard]] DofVector operator*(const DofVector& x) const;
  [[nodiscard]] DofVector transpose_times(const DofVector& x) const;
  [[nodiscard]] DofVector diagonal() const;
  /// Those of this rank's rows, stored zeros included, by row and then by column.
  [[nodiscard]] std::vector<MatrixEntry> local_entries() const;
  /// A matrix with entries of its own.
  [[nodiscard]] Matrix transposed() const;

  /// Adds the largest magnitude in a row of R A C to its diagonal entry, in all copies. That is a spring
  /// which holds one unknown, and so removes a null vector that does not vanish there. Not collective: the
  /// rank that owns the row does it, and the others nothing.
  void add_spring(GlobalIndex row);

  /// R A C and its two scales, for the solvers.
  [[nodiscard]] Epetra_CrsMatrix& equilibrated() const { return *entries_; }
  [[nodiscard]] const DofVector& row_scales() const { return row_scales_; }
  [[nodiscard]] const DofVector& column_scales() const { return column_scales_; }

private:
  std::shared_ptr<Epetra_CrsMatrix> entries_;
  Symmetry symmetry_;
  DofVector row_scales_;
  DofVector column_scales_;
};

} // namespace pinncheck::linear_algebra
