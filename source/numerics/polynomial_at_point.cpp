#include "numerics/polynomial_at_point.h"

#include "support/assertions.h"

namespace pinncheck::inline numerics {

// With s = 2 t - 1, Bonnet's recurrence is (k + 1) P_(k+1) = (2k + 1) s P_k - k P_(k-1), and the derivatives
// by t obey P'_(k+1) = P'_(k-1) + 2 (2k + 1) P_k.
BasisAtPoint::BasisAtPoint(int dim, int degree, const Point& unit_point) { // NOLINT(*-member-init)
  PINNCHECK_ASSERT(degree <= max_degree, "the degree {} is too high", degree);
  for (int axis = 0; axis < 3; ++axis) {
    Factors& p = values_[axis];
    Factors& derivative = derivatives_[axis];
    const double s = 2 * unit_point[axis] - 1;
    n_terms_[axis] = axis < dim ? degree + 1 : 1;
    p[0] = 1;
    p[1] = s;
    derivative[0] = 0;
    derivative[1] = 2;
    for (int k = 1; k + 1 < n_terms_[axis]; ++k) {
      p[k + 1] = ((2 * k + 1) * s * p[k] - k * p[k - 1]) / (k + 1);
      derivative[k + 1] = derivative[k - 1] + 2 * (2 * k + 1) * p[k];
    }
  }
}

double BasisAtPoint::sum(const double* coefficients, const std::array<const Factors*, 3>& factors) const {
  double total = 0;
  for (int k = 0; k < n_terms_[2]; ++k)
    for (int j = 0; j < n_terms_[1]; ++j) {
      double along_first_axis = 0;
      for (int i = 0; i < n_terms_[0]; ++i)
        along_first_axis += coefficients[i] * (*factors[0])[i];
      total += along_first_axis * (*factors[1])[j] * (*factors[2])[k];
      coefficients += n_terms_[0];
    }
  return total;
}

double BasisAtPoint::value(const Polynomial& polynomial, int function) const {
  return sum(polynomial.coefficients[function], {values_.data(), &values_[1], &values_[2]});
}

double BasisAtPoint::derivative(const Polynomial& polynomial, int function, int axis) const {
  std::array<const Factors*, 3> factors{values_.data(), &values_[1], &values_[2]};
  factors[axis] = &derivatives_[axis];
  return sum(polynomial.coefficients[function], factors);
}

} // namespace pinncheck::inline numerics
