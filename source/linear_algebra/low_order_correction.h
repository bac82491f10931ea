#pragma once

// The preconditioner for curl-curl problems in a hierarchical basis.

#include "linear_algebra/factorization.h"
#include "linear_algebra/matrix.h"

#include <memory>
#include <vector>

class Ifpack_PointRelaxation;

namespace pinncheck::linear_algebra {

/// A sweep of symmetric Gauss-Seidel, plus the exact solution in the space of the lowest order.
///
/// Gauss-Seidel alone does nothing for gradients, which the curl does not see. But in the basis of Schöberl
/// and Zaglmayr (COMPEL 24, 2005), each gradient of higher order is a shape function of its own, and those of
/// the lowest order lie in that space. So the sum is robust in the mesh size and the coefficients. All
/// methods are collective.
class LowOrderCorrection {
public:
  /// It acts on the equilibrated system. `is_low_order` is 1 at the DoFs of the lowest order, and 0 at the
  /// others. `matrix` must outlive this object. Throws what Factorization throws.
  LowOrderCorrection(const Matrix& matrix, const DofVector& is_low_order);
  ~LowOrderCorrection();

  [[nodiscard]] DofVector apply(const DofVector& right_side);

private:
  const Epetra_CrsMatrix& matrix_;
  /// Counted within this rank.
  std::vector<int> low_order_rows_;
  std::unique_ptr<Epetra_CrsMatrix> low_order_matrix_;
  DofVector low_order_right_side_;
  Factorization factorization_;
  std::unique_ptr<Ifpack_PointRelaxation> smoother_;
};

} // namespace pinncheck::linear_algebra
