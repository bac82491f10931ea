#include "numerics/polynomial.h"

#include "numerics/quadrature.h"
#include "support/containers.h"
#include <cmath>
#include <numeric>

namespace pinncheck::inline numerics {
namespace {

/// `From` is the number of the matrix's rows, or 0 if that is not known when compiling.
template <int From>
void contract_rows(const Table& matrix, int outer, int inner, const double* __restrict in,
                   double* __restrict out) {
  const int from = From > 0 ? From : matrix.rows();
  const int to = matrix.points();
  const double* __restrict factors = matrix[0];
  const auto sum = [&](int q, int i) {
    double total = 0;
#pragma GCC unroll 10
    for (int k = 0; k < from; ++k)
      total += factors[k * to + q] * in[k * inner + i];
    return total;
  };
  for (int o = 0; o < outer; ++o, in += from * inner, out += to * inner)
    if (inner == 1)
      for (int q = 0; q < to; ++q)
        out[q] = sum(q, 0);
    else
      for (int q = 0; q < to; ++q)
        for (int i = 0; i < inner; ++i)
          out[q * inner + i] = sum(q, i);
}

/// out[o][q][i] = sum over k of matrix[k][q] in[o][k][i], for o < outer and i < inner.
void contract(const Table& matrix, int outer, int inner, const double* in, double* out) {
  constexpr std::array kernels{contract_rows<0>, contract_rows<1>, contract_rows<2>, contract_rows<3>,
                               contract_rows<4>, contract_rows<5>, contract_rows<6>, contract_rows<7>,
                               contract_rows<8>, contract_rows<9>, contract_rows<10>};
  kernels[matrix.rows() < count(kernels) ? matrix.rows() : 0](matrix, outer, inner, in, out);
}

/// Applies one matrix along each axis to every row of `in`, from `first_axis` on, which is 0 or 1.
/// `place(row)` says where a result goes.
template <class Place>
void transform(int dim, const std::array<const Table*, 3>& matrices, const Table& in, const Place& place,
               int first_axis = 0) {
  int largest = 1;
  for (int axis = 0; axis < dim; ++axis)
    largest *= std::max(matrices[axis]->rows(), matrices[axis]->points());
  thread_local Table scratch;
  if (scratch.points() < largest)
    scratch = Table(2, largest);
  for (int row = 0; row < in.rows(); ++row) {
    const double* source = in[row];
    int inner = first_axis == 0 ? 1 : matrices[0]->points();
    int outer = in.points() / inner;
    for (int axis = first_axis; axis < dim; ++axis) {
      double* target = axis == dim - 1 ? place(row) : scratch[axis];
      outer /= matrices[axis]->rows();
      contract(*matrices[axis], outer, inner, source, target);
      inner *= matrices[axis]->points();
      source = target;
    }
  }
}

Table basis_at(int degree, int derivative, const std::vector<double>& nodes) {
  Table basis(degree + 1, count(nodes));
  std::vector<double> values;
  for (int q = 0; q < count(nodes); ++q) {
    values = legendre(degree, derivative, nodes[q], std::move(values));
    for (int k = 0; k <= degree; ++k)
      basis[k][q] = values[k];
  }
  return basis;
}

} // namespace

Grid tensor_grid(int dim, const std::vector<double>& nodes) {
  Grid grid;
  for (int axis = 0; axis < 3; ++axis)
    grid[axis] = axis < dim ? nodes : std::vector{0.0};
  return grid;
}

Polynomial interpolate(int dim, int degree, const Table& values) {
  const Quadrature& rule = gauss(degree + 1);
  const Table basis = basis_at(degree, 0, rule.nodes);
  Table projection(degree + 1, degree + 1);
  for (int q = 0; q <= degree; ++q)
    for (int k = 0; k <= degree; ++k)
      projection[q][k] = (2 * k + 1) * rule.weights[q] * basis[k][q];
  // The first value is set aside, so that rounding scales with the variation and not with the size.
  Table variation = values;
  for (int row = 0; row < values.rows(); ++row)
    for (int q = 0; q < values.points(); ++q)
      variation[row][q] -= values[row][0];
  Polynomial result{dim, degree, Table(values.rows(), values.points())};
  transform(dim, {&projection, &projection, &projection}, variation,
            [&](int row) { return result.coefficients[row]; });
  for (int row = 0; row < values.rows(); ++row)
    result.coefficients[row][0] += values[row][0];
  return result;
}

Jets evaluate(const Polynomial& polynomial, const Grid& grid, int order) {
  const int dim = polynomial.dim;
  std::array<std::vector<Table>, 3> bases;
  for (int axis = 0; axis < dim; ++axis)
    for (int derivative = 0; derivative <= order; ++derivative)
      bases[axis].push_back(basis_at(polynomial.degree, derivative, grid[axis]));
  Jets result = Jets::zero(dim, order, polynomial.coefficients.rows(),
                           count(grid[0]) * count(grid[1]) * count(grid[2]));
  // On few points the pass along the first axis is the dearest. The partials share it.
  std::vector<Table> first_passes;
  const int lines = polynomial.coefficients.points() / (polynomial.degree + 1);
  for (int derivative = 0; derivative <= order && dim == 3 && !grid[0].empty(); ++derivative) {
    Table& pass = first_passes.emplace_back(polynomial.coefficients.rows(), lines * count(grid[0]));
    contract(bases[0][derivative], pass.rows() * lines, 1, polynomial.coefficients[0], pass[0]);
  }
  int position = 0;
  for (const Partial& partial : partials_up_to(dim, order)) {
    std::array<const Table*, 3> matrices{};
    bool is_zero = false;
    for (int axis = 0; axis < dim; ++axis) {
      const auto derivative = std::count(partial.begin(), partial.end(), axis);
      matrices[axis] = &bases[axis][derivative];
      is_zero = is_zero || derivative > polynomial.degree;
    }
    const auto place = [&](int row) { return result.row(row, position); };
    if (!is_zero && !first_passes.empty())
      transform(dim, matrices, first_passes[std::count(partial.begin(), partial.end(), 0)], place, 1);
    else if (!is_zero)
      transform(dim, matrices, polynomial.coefficients, place);
    ++position;
  }
  return result;
}

double absolute_sum(const Polynomial& polynomial) {
  const Table& all = polynomial.coefficients;
  return std::accumulate(all[0], all[all.rows()], 0.0,
                         [](double sum, double c) { return sum + std::abs(c); });
}

} // namespace pinncheck::inline numerics
