#pragma once

/// Evaluates a polynomial at one point, without allocating. On a grid, `evaluate` of polynomial.h is faster.

#include "numerics/point.h"
#include "numerics/polynomial.h"

#include <array>

namespace pinncheck::inline numerics {

/// The Legendre polynomials and their first derivatives at the coordinates of a point in the unit cell.
class BasisAtPoint {
public:
  /// Above that of any mapping or solution.
  static constexpr int max_degree = 15;

  BasisAtPoint(int dim, int degree, const Point& unit_point);

  /// One function of a polynomial with that dimension and degree.
  [[nodiscard]] double value(const Polynomial& polynomial, int function) const;
  /// Its derivative by one unit coordinate.
  [[nodiscard]] double derivative(const Polynomial& polynomial, int function, int axis) const;

private:
  using Factors = std::array<double, max_degree + 1>;

  [[nodiscard]] double sum(const double* coefficients, const std::array<const Factors*, 3>& factors) const;

  /// By axis. Beyond the dimension there is just the constant.
  std::array<int, 3> n_terms_{1, 1, 1};
  std::array<Factors, 3> values_;
  std::array<Factors, 3> derivatives_;
};

} // namespace pinncheck::inline numerics
