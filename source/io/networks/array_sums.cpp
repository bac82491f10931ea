#include "io/networks/array_sums.h"

#include "support/containers.h"
#include "support/limits.h"

#include <fmt/format.h>

#include <numeric>

namespace pinncheck::io {
namespace {

using network::Operand;

/// Block `index`, where `elements` is cut into blocks of `size`.
Operands block_of(const Operands& elements, long index, long size) {
  return {elements.begin() + index * size, elements.begin() + (index + 1) * size};
}

/// The placeholder for what is computed from all of `x`; or a constant, if `x` has none.
Operand placeholder_of(const Operands& x) {
  return std::accumulate(x.begin(), x.end(), Operand(), merged_placeholder);
}

/// The inner product of each of `rows` with each of `columns`, row by row. Both hold vectors of `length` > 0.
Operands inner_products(GraphBuilder& builder, const Operands& rows, const Operands& columns, int length) {
  const int n_columns = count(columns) / length;
  // Constant columns are the matrix of a dense step. Others are multiplied in first, and a row of ones then
  // sums.
  const bool is_dense_layer = network::all_constant(columns);
  const std::vector<double> weights =
      is_dense_layer ? network::constant_values(columns) : std::vector(length, 1.0);
  // Each row of the traced point gets a step with a copy of the weights.
  const auto n_traced =
      std::ranges::count_if(rows, [](const Operand& x) { return !x.is_constant() && !is_placeholder(x); });
  if (n_traced * n_columns > limits::parameters)
    throw GraphError(
        fmt::format("it takes more than the limit of {} products for one point", limits::parameters));
  Operands result;
  for (int i = 0; i < count(rows) / length; ++i) {
    const Operands row = block_of(rows, i, length);
    const Operand row_placeholder = placeholder_of(row);
    if (is_dense_layer) {
      append(result, is_placeholder(row_placeholder) ? Operands(n_columns, row_placeholder)
                                                     : builder.dense(row, weights));
      continue;
    }
    for (int j = 0; j < n_columns; ++j) {
      const Operands column = block_of(columns, j, length);
      const Operand placeholder = merged_placeholder(row_placeholder, placeholder_of(column));
      result.push_back(is_placeholder(placeholder)
                           ? placeholder
                           : builder.dense(builder.multiply(row, column), weights)[0]);
    }
  }
  return result;
}

SymbolicArray transposed(const SymbolicArray& matrices) {
  ArrayAxes axes = axes_from(0, matrices.rank());
  std::swap(axes.back(), axes[axes.size() - 2]);
  return permuted(matrices, axes);
}

/// `matrix_product` for ranks of 2 or more.
SymbolicArray stacked_product(GraphBuilder& builder, const SymbolicArray& a, const SymbolicArray& b) {
  // Only a constant factor on the right makes dense steps.
  if (a.is_constant() && !b.is_constant())
    return transposed(stacked_product(builder, transposed(b), transposed(a)));
  const ArrayShape stack =
      common_shape({a.shape.begin(), a.shape.end() - 2}, {b.shape.begin(), b.shape.end() - 2});
  const auto stack_of = [&](long long rows, long long columns) {
    ArrayShape shape = stack;
    append(shape, {rows, columns});
    return shape;
  };
  const long long rows = a.shape[a.rank() - 2];
  const int inner = static_cast<int>(a.shape.back());
  const long long columns = b.shape.back();
  if (inner != b.shape[b.rank() - 2] || a.elements.empty() || b.elements.empty())
    throw GraphError(fmt::format("shapes [{}] and [{}] cannot be multiplied", fmt::join(a.shape, ", "),
                                 fmt::join(b.shape, ", ")));
  SymbolicArray result{.shape = stack_of(rows, columns), .type = a.type};
  result.elements.reserve(n_elements(result.shape));
  // A single matrix on the right takes the rows of the whole stack at once.
  const int n_products = b.rank() == 2 ? 1 : n_elements(stack);
  const Operands left = broadcast(a, stack_of(rows, inner)).elements;
  const Operands right = transposed(b.rank() == 2 ? b : broadcast(b, stack_of(inner, columns))).elements;
  for (int k = 0; k < n_products; ++k)
    append(result.elements, inner_products(builder, block_of(left, k, count(left) / n_products),
                                           block_of(right, k, count(right) / n_products), inner));
  return result;
}

} // namespace

SymbolicArray matrix_product(GraphBuilder& builder, SymbolicArray a, SymbolicArray b) {
  if (a.rank() == 0 || b.rank() == 0)
    throw GraphError("a scalar is no matrix");
  ArrayAxes added_axes;
  if (a.rank() == 1) {
    a.shape.insert(a.shape.begin(), 1);
    added_axes.push_back(-2);
  }
  if (b.rank() == 1) {
    b.shape.push_back(1);
    added_axes.push_back(-1);
  }
  return squeezed(stacked_product(builder, a, b), added_axes);
}

// The summed axes are moved to the end, where they form the rows of a product with a column of ones.
SymbolicArray summed(GraphBuilder& builder, const SymbolicArray& x, const ArrayAxes& axes) {
  std::vector<bool> is_summed(x.rank());
  SymbolicArray result{.shape = x.shape, .type = x.type};
  for (const long long given_axis : axes) {
    const int axis = checked_axis(given_axis, x.rank());
    is_summed[axis] = true;
    result.shape[axis] = 1;
  }
  if (x.elements.empty())
    throw GraphError("it sums an empty tensor");
  ArrayAxes order = axes_from(0, x.rank());
  std::stable_partition(order.begin(), order.end(), [&](long long axis) { return !is_summed[axis]; });
  const Operands rows = permuted(x, order).elements;
  const int n_terms = count(rows) / n_elements(result.shape);
  result.elements = inner_products(builder, rows, Operands(n_terms, network::constant_operand(1)), n_terms);
  return result;
}

SymbolicArray averaged(GraphBuilder& builder, const SymbolicArray& x, const ArrayAxes& axes) {
  const SymbolicArray sum = summed(builder, x, axes);
  const int n_terms = count(x.elements) / count(sum.elements);
  return divide(builder, sum, scalar_array(n_terms));
}

SymbolicArray log_sum_exp(GraphBuilder& builder, const SymbolicArray& x, const ArrayAxes& axes) {
  return folded(builder, log_add_exp, x, axes);
}

SymbolicArray softmax(GraphBuilder& builder, const SymbolicArray& x, const ArrayAxes& axes) {
  // The shift keeps exp from overflowing. The exponentials would sum to 1 but for the rounding of the shift,
  // which grows with the size of x; the division cancels that.
  const SymbolicArray shift = log_sum_exp(builder, x, axes);
  const SymbolicArray exponentials = applied(builder, network::Function::exp, subtract(builder, x, shift));
  return multiply(builder, exponentials, power(builder, summed(builder, exponentials, axes), -1));
}

SymbolicArray inverse_deviation(GraphBuilder& builder, const SymbolicArray& variance, double epsilon) {
  return power(builder, affine(builder, variance, 1, epsilon), -0.5);
}

StandardisedArray standardised(GraphBuilder& builder, const SymbolicArray& x, const ArrayAxes& axes,
                               double epsilon) {
  const SymbolicArray mean = averaged(builder, x, axes);
  const SymbolicArray centred = subtract(builder, x, mean);
  const SymbolicArray variance = averaged(builder, power(builder, centred, 2), axes);
  const SymbolicArray scale = inverse_deviation(builder, variance, epsilon);
  return {.values = multiply(builder, centred, scale), .mean = mean, .inverse_deviation = scale};
}

} // namespace pinncheck::io
