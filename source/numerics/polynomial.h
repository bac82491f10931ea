#pragma once

#include "numerics/jets.h"

#include <array>
#include <vector>

namespace pinncheck::inline numerics {

/// The points of a tensor grid, the first axis running fastest. An unused axis holds one zero.
using Grid = std::array<std::vector<double>, 3>;

Grid tensor_grid(int dim, const std::vector<double>& nodes);

/// Several polynomials on the unit box, of one degree in each variable.
struct Polynomial {
  int dim = 1;
  int degree = 0;
  /// One row for each function: its coefficients in products of Legendre polynomials.
  Table coefficients = {};
};

/// The polynomials with these values, one row each, on the tensor grid of `gauss(degree + 1)`.
Polynomial interpolate(int dim, int degree, const Table& values);

Jets evaluate(const Polynomial& polynomial, const Grid& grid, int order);

/// The sum of the coefficients' absolute values, which no value on the unit box exceeds.
double absolute_sum(const Polynomial& polynomial);

} // namespace pinncheck::inline numerics
