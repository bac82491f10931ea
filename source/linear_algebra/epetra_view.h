#pragma once

// Lets Trilinos read and write our vectors in place.

#include <Epetra_CrsMatrix.h>
#include <Epetra_Vector.h>

#include <span>

namespace pinncheck::linear_algebra {

/// A Trilinos vector whose storage is `values`: this rank's entries, one for each of its rows of `matrix`.
/// Epetra has no view that is read-only, so the caller must not write to one of constant values.
inline Epetra_Vector epetra_view(const Epetra_CrsMatrix& matrix, std::span<const double> values) {
  // Trilinos needs an address even on a rank with no rows.
  static double no_values = 0;
  return {View, matrix.RangeMap(), values.empty() ? &no_values : const_cast<double*>(values.data())};
}

} // namespace pinncheck::linear_algebra
