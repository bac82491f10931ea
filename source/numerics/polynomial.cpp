#include "numerics/polynomial.h"

#include "numerics/quadrature.h"
#include "support/assertions.h"
#include "support/containers.h"

#include <cmath>
#include <numeric>

// Both interpolation and evaluation use sum factorisation: a tensor product of matrices is applied as one
// small matrix along each axis in turn. With n values along each axis, that costs dim n^(dim + 1) operations
// in place of n^(2 dim).
namespace pinncheck::inline numerics {
namespace {

/// For each axis, a matrix with a row for each input along that axis, and a column for each output.
using AxisMatrices = std::array<const Table*, 3>;

/// The kernel of `contract`. `Rows` is the number of the matrix's rows, which lets the compiler unroll the
/// sum and vectorise the loop around it, or 0 for any number.
template <int Rows>
void contract_unrolled(const Table& matrix, int n_outer, int n_inner, const double* __restrict in,
                       double* __restrict out) {
  const int n_in = Rows > 0 ? Rows : matrix.rows();
  const int n_out = matrix.points();
  const double* __restrict entries = matrix[0];
  const auto sum_over_rows = [&](int q, int i) {
    double sum = 0;
#pragma GCC unroll 10 // The largest `Rows`.
    for (int k = 0; k < n_in; ++k)
      sum += entries[k * n_out + q] * in[k * n_inner + i];
    return sum;
  };
  for (int o = 0; o < n_outer; ++o) {
    if (n_inner == 1) {
      // Along the first axis, it is the loop over q that can be vectorised.
      for (int q = 0; q < n_out; ++q)
        out[q] = sum_over_rows(q, 0);
    } else {
      for (int q = 0; q < n_out; ++q)
        for (int i = 0; i < n_inner; ++i)
          out[q * n_inner + i] = sum_over_rows(q, i);
    }
    in += n_in * n_inner;
    out += n_out * n_inner;
  }
}

/// Applies `matrix` along one axis: out[o][q][i] = sum over k of matrix[k][q] in[o][k][i]. The index
/// i < n_inner stands for the faster axes, and o < n_outer for the slower ones. The arrays must not overlap.
void contract(const Table& matrix, int n_outer, int n_inner, const double* in, double* out) {
  // Ten rows serve degree 9, which is `mesh::curved_degree`.
  constexpr std::array kernels{contract_unrolled<0>, contract_unrolled<1>, contract_unrolled<2>,
                               contract_unrolled<3>, contract_unrolled<4>, contract_unrolled<5>,
                               contract_unrolled<6>, contract_unrolled<7>, contract_unrolled<8>,
                               contract_unrolled<9>, contract_unrolled<10>};
  const int kernel = matrix.rows() < count(kernels) ? matrix.rows() : 0;
  kernels[kernel](matrix, n_outer, n_inner, in, out);
}

/// Applies `matrices` to each row of `in`, and writes the result to `destination(row)`.
/// `first_axis` is 0, or 1 if the matrix of axis 0 has been applied already.
template <class Destination>
void apply_along_axes(int first_axis, int dim, const AxisMatrices& matrices, const Table& in,
                      const Destination& destination) {
  int max_size = 1;
  for (int axis = 0; axis < dim; ++axis)
    max_size *= std::max(matrices[axis]->rows(), matrices[axis]->points());
  // The results after axis 0 and after axis 1.
  thread_local Table intermediate;
  if (intermediate.points() < max_size)
    intermediate = Table(2, max_size);
  for (int row = 0; row < in.rows(); ++row) {
    const double* source = in[row];
    int n_inner = first_axis == 0 ? 1 : matrices[0]->points();
    int n_outer = in.points() / n_inner;
    for (int axis = first_axis; axis < dim; ++axis) {
      double* target = axis == dim - 1 ? destination(row) : intermediate[axis];
      n_outer /= matrices[axis]->rows();
      contract(*matrices[axis], n_outer, n_inner, source, target);
      n_inner *= matrices[axis]->points();
      source = target;
    }
  }
}

/// Entry (k, q) is a derivative of P_k at nodes[q].
Table legendre_matrix(int degree, int derivative_order, const std::vector<double>& nodes) {
  Table matrix(degree + 1, count(nodes));
  std::vector<double> values;
  for (int q = 0; q < count(nodes); ++q) {
    values = legendre(degree, derivative_order, nodes[q], std::move(values));
    for (int k = 0; k <= degree; ++k)
      matrix[k][q] = values[k];
  }
  return matrix;
}

/// The coefficients of `polynomial` with `matrix` applied along axis 0 alone.
Table apply_along_first_axis(const Table& matrix, const Polynomial& polynomial) {
  const Table& in = polynomial.coefficients;
  const int n_lines = in.points() / matrix.rows();
  Table out(in.rows(), n_lines * matrix.points());
  contract(matrix, in.rows() * n_lines, 1, in[0], out[0]);
  return out;
}

} // namespace

Grid tensor_grid(int dim, const std::vector<double>& nodes) {
  Grid grid;
  for (int axis = 0; axis < count(grid); ++axis)
    grid[axis] = axis < dim ? nodes : std::vector{0.0};
  return grid;
}

Polynomial interpolate(int dim, int degree, const Table& values) {
  PINNCHECK_DEBUG_ASSERT(values.points() == std::pow(degree + 1, dim), "{} values for degree {} in {}D",
                         values.points(), degree, dim);
  // In 1D the coefficients are c_k = (2k + 1) times the integral of u P_k. The integrand has at most twice
  // the degree, so this quadrature is exact for it.
  const Quadrature& quadrature = gauss(degree + 1);
  const Table basis = legendre_matrix(degree, 0, quadrature.nodes);
  Table projection(degree + 1, degree + 1);
  for (int q = 0; q <= degree; ++q)
    for (int k = 0; k <= degree; ++k)
      projection[q][k] = (2 * k + 1) * quadrature.weights[q] * basis[k][q];

  // Each function's first value is taken out and added back to its mean, so that rounding errors scale with
  // its variation and not with its size. That matters for the mapping of a small cell far from the origin.
  Table variation = values;
  for (int row = 0; row < values.rows(); ++row)
    for (int q = 0; q < values.points(); ++q)
      variation[row][q] -= values[row][0];
  Polynomial polynomial{.dim = dim, .degree = degree, .coefficients = Table(values.rows(), values.points())};
  apply_along_axes(0, dim, {&projection, &projection, &projection}, variation,
                   [&](int row) { return polynomial.coefficients[row]; });
  for (int row = 0; row < values.rows(); ++row)
    polynomial.coefficients[row][0] += values[row][0];
  return polynomial;
}

Jets evaluate(const Polynomial& polynomial, const Grid& grid, int order) {
  const int dim = polynomial.dim;
  // bases[axis][d] takes coefficients along that axis to d-th derivatives at its nodes. Beyond the degree
  // they are zero.
  std::array<std::vector<Table>, 3> bases;
  for (int axis = 0; axis < dim; ++axis)
    for (int d = 0; d <= std::min(order, polynomial.degree); ++d)
      bases[axis].push_back(legendre_matrix(polynomial.degree, d, grid[axis]));

  // In 3D with few points, the pass along axis 0 costs the most. It is made once for each order in x, and
  // shared by all partials of that order in x. That path divides by the number of nodes in x.
  const bool shares_first_axis = dim == 3 && !grid[0].empty();
  std::vector<Table> after_first_axis;
  if (shares_first_axis)
    for (const Table& basis : bases[0])
      after_first_axis.push_back(apply_along_first_axis(basis, polynomial));

  const int n_points = count(grid[0]) * count(grid[1]) * count(grid[2]);
  Jets jets = Jets::zero(dim, order, polynomial.coefficients.rows(), n_points);
  const std::vector<Partial> partials = partials_up_to(dim, order);
  for (int position = 0; position < count(partials); ++position) {
    std::array<int, 3> order_along{};
    for (const int axis : partials[position])
      ++order_along[axis];
    if (std::ranges::max(order_along) > polynomial.degree)
      continue; // This derivative is zero.
    AxisMatrices matrices{};
    for (int axis = 0; axis < dim; ++axis)
      matrices[axis] = &bases[axis][order_along[axis]];
    const auto destination = [&](int function) { return jets.row(function, position); };
    if (shares_first_axis)
      apply_along_axes(1, dim, matrices, after_first_axis[order_along[0]], destination);
    else
      apply_along_axes(0, dim, matrices, polynomial.coefficients, destination);
  }
  return jets;
}

double absolute_sum(const Polynomial& polynomial) {
  const Table& coefficients = polynomial.coefficients;
  return std::accumulate(coefficients[0], coefficients[coefficients.rows()], 0.0,
                         [](double sum, double coefficient) { return sum + std::abs(coefficient); });
}

Polynomial zero_polynomial(int dim, int degree, int n_functions) {
  int n_terms = 1;
  for (int axis = 0; axis < dim; ++axis)
    n_terms *= degree + 1;
  return {.dim = dim, .degree = degree, .coefficients = Table(n_functions, n_terms)};
}

std::array<int, 3> degrees_of_term(const Polynomial& polynomial, int column) {
  const int n = polynomial.degree + 1;
  return {column % n, column / n % n, column / (n * n)};
}

Polynomial with_degree(const Polynomial& polynomial, int degree) {
  PINNCHECK_ASSERT(degree >= polynomial.degree, "degree {} cannot hold degree {}", degree, polynomial.degree);
  Polynomial result = zero_polynomial(polynomial.dim, degree, polynomial.coefficients.rows());
  for (int column = 0; column < polynomial.coefficients.points(); ++column) {
    const auto [i, j, k] = degrees_of_term(polynomial, column);
    for (int row = 0; row < polynomial.coefficients.rows(); ++row)
      result.coefficients[row][i + (degree + 1) * (j + (degree + 1) * k)] =
          polynomial.coefficients[row][column];
  }
  return result;
}

} // namespace pinncheck::inline numerics
