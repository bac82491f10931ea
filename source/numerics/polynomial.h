#pragma once

#include "numerics/jets.h"

#include <array>
#include <vector>

/// Tensor-product polynomials on the unit cell [0, 1]^dim. They represent the mapping of a coarse cell, and a
/// finite element solution on an active cell.
namespace pinncheck::inline numerics {

/// A tensor grid, as its nodes along each axis. An axis beyond the dimension holds the single node 0.
/// The points are numbered with the first axis running fastest: (i, j, k) is point i + n_0 (j + n_1 k).
using Grid = std::array<std::vector<double>, 3>;

/// The grid with the same `nodes` along each of the first `dim` axes.
Grid tensor_grid(int dim, const std::vector<double>& nodes);

/// Several functions in Q_degree: polynomials of up to that degree in each of `dim` variables.
struct Polynomial {
  int dim = 1;
  int degree = 0;
  /// One row for each function. With n = degree + 1, column i + n (j + n k) holds the coefficient of
  /// P_i(x) P_j(y) P_k(z), a product of the polynomials of `legendre`. So column 0 is the mean value.
  Table coefficients = {};
};

Polynomial zero_polynomial(int dim, int degree, int n_functions);

/// The same functions, stored as those of a degree that is no lower.
Polynomial with_degree(const Polynomial& polynomial, int degree);

/// The degrees (i, j, k) of the term in one column of the coefficients.
std::array<int, 3> degrees_of_term(const Polynomial& polynomial, int column);

/// The polynomials that take given values on `tensor_grid(dim, gauss(degree + 1).nodes)`. `values` has a row
/// for each function, and a column for each point of that grid.
Polynomial interpolate(int dim, int degree, const Table& values);

/// The values and derivatives up to `order` at the points of `grid`. The derivatives are by the unit
/// coordinates, not by the physical ones.
Jets evaluate(const Polynomial& polynomial, const Grid& grid, int order);

/// The sum of the absolute values of all coefficients of all the functions. As |P_k| <= 1, no value on the
/// unit cell exceeds it, up to the rounding of this sum.
double absolute_sum(const Polynomial& polynomial);

} // namespace pinncheck::inline numerics
