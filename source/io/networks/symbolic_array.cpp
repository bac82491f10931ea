#include "io/networks/symbolic_array.h"

#include "support/containers.h"
#include "support/limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

namespace pinncheck::io {
namespace {

network::Operands slice(const network::Operands& elements, long first, long size) {
  return {elements.begin() + first, elements.begin() + first + size};
}

/// Of two elements that something is computed from: the foreign element that results, or else `a`.
network::Operand joined_origin(const network::Operand& a, const network::Operand& b) {
  if (!is_foreign(b))
    return a;
  return is_foreign(a) && a != b ? of_several_points : b;
}

network::Operand origin_of(const network::Operands& x) {
  return std::accumulate(x.begin(), x.end(), network::Operand(), joined_origin);
}

/// Each of `rows` times each of `columns`. Both are lists of vectors of `inner` elements.
network::Operands inner_products(network::GraphBuilder& builder, const network::Operands& rows,
                                 const network::Operands& columns, int inner) {
  const int width = count(columns) / inner;
  const bool fixed = all_known(columns);
  const std::vector<double> weights = fixed ? known_values({{}, columns}) : std::vector(inner, 1.0);
  // Each row of the traced point takes its own copy of the weights.
  const auto own_elements =
      std::count_if(rows.begin(), rows.end(), [](const network::Operand& pick) { return pick.step >= 0; });
  if (own_elements * width > limits::parameters)
    throw GraphError(
        fmt::format("it takes more than the limit of {} products for one point", limits::parameters));
  network::Operands result;
  for (int first = 0; first < count(rows); first += inner) {
    const network::Operands row = slice(rows, first, inner);
    const network::Operand row_origin = origin_of(row);
    if (fixed) {
      append(result,
             is_foreign(row_origin) ? network::Operands(width, row_origin) : builder.dense(row, weights));
      continue;
    }
    for (int j = 0; j < count(columns); j += inner) {
      const network::Operands column = slice(columns, j, inner);
      const network::Operand origin = joined_origin(row_origin, origin_of(column));
      result.push_back(is_foreign(origin) ? origin
                                          : builder.dense(builder.multiply(row, column), weights)[0]);
    }
  }
  return result;
}

Array transposed(const Array& matrices) {
  Shape axes = axes_from(0, matrices.rank());
  std::swap(axes.back(), axes[axes.size() - 2]);
  return permuted(matrices, axes);
}

Array batched_product(network::GraphBuilder& builder, const Array& a, const Array& b) {
  if (all_known(a.elements) && !all_known(b.elements))
    return transposed(batched_product(builder, transposed(b), transposed(a)));
  const Shape batch =
      common_shape({a.shape.begin(), a.shape.end() - 2}, {b.shape.begin(), b.shape.end() - 2});
  const auto with = [&](long long rows, long long columns) {
    Shape shape = batch;
    shape.insert(shape.end(), {rows, columns});
    return shape;
  };
  const long long rows = a.shape[a.rank() - 2];
  const int inner = static_cast<int>(a.shape.back());
  const long long columns = b.shape.back();
  if (inner != b.shape[b.rank() - 2] || a.elements.empty() || b.elements.empty())
    throw GraphError(fmt::format("shapes [{}] and [{}] cannot be multiplied", fmt::join(a.shape, ", "),
                                 fmt::join(b.shape, ", ")));
  Array result{with(rows, columns), {}, a.type};
  result.elements.reserve(size_of(result.shape));
  const int products = b.rank() == 2 ? 1 : size_of(batch);
  const network::Operands left = broadcast(a, with(rows, inner)).elements;
  const network::Operands right = transposed(b.rank() == 2 ? b : broadcast(b, with(inner, columns))).elements;
  const long left_size = count(left) / products;
  const long right_size = count(right) / products;
  for (int k = 0; k < products; ++k) {
    const network::Operands part = inner_products(builder, slice(left, k * left_size, left_size),
                                                  slice(right, k * right_size, right_size), inner);
    result.elements.insert(result.elements.end(), part.begin(), part.end());
  }
  return result;
}

} // namespace

bool all_known(const network::Operands& x) {
  return std::all_of(x.begin(), x.end(), is_known);
}

Array scalar(double value, ElementType type) {
  return {{}, {network::constant_operand(value)}, type};
}

int size_of(const Shape& shape) {
  constexpr int highest_rank = 16;
  double size = 1;
  for (const long long extent : shape)
    size *= static_cast<double>(std::max(extent, 1LL));
  if (size > limits::tensor_elements || count(shape) > highest_rank)
    throw GraphError(fmt::format("a tensor is larger than the limit of {} numbers or {} axes. If that is the "
                                 "batch, export with a batch of one point",
                                 limits::tensor_elements, highest_rank));
  if (std::any_of(shape.begin(), shape.end(), [](long long extent) { return extent < 0; }))
    throw GraphError("a tensor has a negative extent");
  return std::count(shape.begin(), shape.end(), 0) > 0 ? 0 : static_cast<int>(size);
}

int size_between(const Shape& shape, int from, int to) {
  return size_of({shape.begin() + from, shape.begin() + to});
}

Shape axes_from(int first, int rank) {
  Shape axes(std::max(0, rank - first));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

int axis_of(long long axis, int rank) {
  if (axis < -rank || axis >= rank)
    throw GraphError(fmt::format("there is no axis {} in a tensor of rank {}", axis, rank));
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<double> known_values(const Array& array) {
  if (!all_known(array.elements))
    throw GraphError(
        "a shape, an index or a condition depends on the input, which is not supported. In place "
        "of a mask as an index or of an if, use torch.where");
  std::vector<double> values;
  for (const network::Operand& pick : array.elements)
    values.push_back(pick.constant);
  return values;
}

Shape known_integers(const Array& array) {
  Shape integers;
  for (const double value : known_values(array)) {
    if (value != std::floor(value))
      throw GraphError("a shape or an index is not a whole number");
    integers.push_back(static_cast<long long>(std::clamp(value, -1e9, 1e9)));
  }
  return integers;
}

Shape strides_of(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (int axis = count(shape) - 1; axis > 0; --axis)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Array strided(const Array& source, const Shape& shape, const Shape& strides, long long offset) {
  Array result{shape, network::Operands(size_of(shape)), source.type};
  Shape index(shape.size());
  for (network::Operand& element : result.elements) {
    element = source.elements.at(offset);
    for (int axis = count(shape) - 1; axis >= 0; --axis) {
      offset += strides[axis];
      if (++index[axis] < shape[axis])
        break;
      offset -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  return result;
}

Array tabulated(const Shape& shape, ElementType type,
                const std::function<network::Operand(const Shape&)>& element) {
  Array result{shape, network::Operands(size_of(shape)), type};
  Shape index(shape.size());
  for (network::Operand& pick : result.elements) {
    pick = element(index);
    for (int axis = count(shape) - 1; axis >= 0; --axis) {
      if (++index[axis] < shape[axis])
        break;
      index[axis] = 0;
    }
  }
  return result;
}

int position_of(const Shape& shape, const Shape& index) {
  if (index.size() != shape.size())
    throw GraphError("the shapes of its inputs do not fit");
  long long position = 0;
  for (int axis = 0; axis < count(shape); ++axis) {
    if (index[axis] < -shape[axis] || index[axis] >= shape[axis])
      throw GraphError("an index is out of range");
    position = position * shape[axis] + (index[axis] < 0 ? index[axis] + shape[axis] : index[axis]);
  }
  return static_cast<int>(position);
}

long long clamped(long long index, long long extent, long long lowest, long long highest) {
  return std::max(lowest, std::min(index < 0 ? index + extent : index, highest));
}

Array sliced(const Array& x, int axis, long long start, long long end, long long step) {
  if (step == 0)
    throw GraphError("its step is zero");
  Shape shape = x.shape;
  Shape strides = strides_of(shape);
  const long long extent = shape[axis];
  start = clamped(start, extent, 0, step > 0 ? extent : extent - 1);
  end = step > 0 ? clamped(end, extent, 0, extent) : clamped(end, extent, -1, extent - 1);
  shape[axis] = std::clamp((end - start + step - (step > 0 ? 1 : -1)) / step, 0LL, extent);
  const long long offset = start * std::exchange(strides[axis], strides[axis] * step);
  return strided(x, shape, strides, offset);
}

Array concatenated(const std::vector<const Array*>& parts, long long axis) {
  Array result{parts.at(0)->shape, {}, parts[0]->type};
  const int along = axis_of(axis, result.rank());
  for (int k = 1; k < count(parts); ++k) {
    Shape others = parts[k]->shape;
    result.shape[along] += others.at(along);
    others[along] = result.shape[along];
    if (others != result.shape)
      throw GraphError("the shapes of its inputs do not fit");
  }
  result.elements.reserve(size_of(result.shape));
  const int outer = size_between(result.shape, 0, along);
  for (long o = 0; o < outer; ++o)
    for (const Array* part : parts) {
      const int run = count(part->elements) / outer;
      std::copy_n(part->elements.begin() + o * run, run, std::back_inserter(result.elements));
    }
  return result;
}

Array reshaped(Array x, Shape shape) {
  if (size_of(shape) != count(x.elements))
    throw GraphError("the new shape holds another number of elements");
  x.shape = std::move(shape);
  return x;
}

Array permuted(const Array& source, const Shape& axes) {
  const Shape rising = axes_from(0, source.rank());
  if (!std::is_permutation(axes.begin(), axes.end(), rising.begin(), rising.end()))
    throw GraphError("its axes are no permutation");
  const Shape old_strides = strides_of(source.shape);
  Shape shape;
  Shape strides;
  for (const long long axis : axes) {
    shape.push_back(source.shape[axis]);
    strides.push_back(old_strides[axis]);
  }
  return strided(source, shape, strides);
}

Shape common_shape(const Shape& a, const Shape& b) {
  if (a.size() < b.size())
    return common_shape(b, a);
  Shape shape = a;
  for (int k = 1; k <= count(b); ++k) {
    long long& extent = shape[count(a) - k];
    const long long other = b[count(b) - k];
    if (extent != other && extent != 1 && other != 1)
      throw GraphError(
          fmt::format("shapes [{}] and [{}] do not fit", fmt::join(a, ", "), fmt::join(b, ", ")));
    extent = extent == 1 ? other : extent;
  }
  return shape;
}

Array broadcast(const Array& source, const Shape& shape) {
  const Shape wider = common_shape(source.shape, shape);
  Shape strides = strides_of(source.shape);
  for (int axis = 0; axis < source.rank(); ++axis)
    strides[axis] *= source.shape[axis] == 1 ? 0 : 1;
  strides.insert(strides.begin(), wider.size() - strides.size(), 0);
  return strided(source, wider, strides);
}

Array elementwise(const std::vector<Array>& operands,
                  const std::function<network::Operands(const std::vector<network::Operands>&)>& formula) {
  Array result{{}, {}, operands.front().type};
  for (const Array& operand : operands)
    result.shape = common_shape(result.shape, operand.shape);
  result.elements.resize(size_of(result.shape));
  std::vector<network::Operands> full;
  for (const Array& operand : operands)
    full.push_back(broadcast(operand, result.shape).elements);

  // Constants go in a list apart, so that they stay constants.
  std::array<std::vector<int>, 2> groups;
  for (int i = 0; i < count(result.elements); ++i) {
    bool is_constant = true;
    for (const network::Operands& x : full) {
      result.elements[i] = joined_origin(result.elements[i], x[i]);
      is_constant = is_constant && is_known(x[i]);
    }
    if (!is_foreign(result.elements[i]))
      groups[is_constant ? 1 : 0].push_back(i);
  }
  for (const std::vector<int>& positions : groups) {
    if (positions.empty())
      continue;
    std::vector<network::Operands> lists(full.size());
    for (int k = 0; k < count(full); ++k)
      for (const int i : positions)
        lists[k].push_back(full[k][i]);
    const network::Operands values = formula(lists);
    for (int k = 0; k < count(positions); ++k)
      result.elements[positions[k]] = values[k];
  }
  return result;
}

Array matrix_product(network::GraphBuilder& builder, Array a, Array b) {
  if (a.rank() == 0 || b.rank() == 0)
    throw GraphError("a scalar is no matrix");
  const bool is_row = a.rank() == 1;
  const bool is_column = b.rank() == 1;
  if (is_row)
    a.shape.insert(a.shape.begin(), 1);
  if (is_column)
    b.shape.push_back(1);
  Array result = batched_product(builder, a, b);
  if (is_row)
    result.shape.erase(result.shape.end() - 2);
  if (is_column)
    result.shape.pop_back();
  return result;
}

Array summed(network::GraphBuilder& builder, const Array& source, const Shape& axes) {
  Array result{source.shape, {}, source.type};
  std::array<Shape, 2> kept_and_summed;
  for (const long long axis : axes)
    axis_of(axis, source.rank());
  int inner = 1;
  for (int axis = 0; axis < source.rank(); ++axis) {
    const bool is_summed =
        std::any_of(axes.begin(), axes.end(), [&](long long a) { return axis_of(a, source.rank()) == axis; });
    kept_and_summed[is_summed ? 1 : 0].push_back(axis);
    if (is_summed)
      inner *= static_cast<int>(std::exchange(result.shape[axis], 1));
  }
  if (source.elements.empty())
    throw GraphError("it sums an empty tensor");
  Shape order = kept_and_summed[0];
  order.insert(order.end(), kept_and_summed[1].begin(), kept_and_summed[1].end());
  result.elements = inner_products(builder, permuted(source, order).elements,
                                   network::Operands(inner, network::constant_operand(1)), inner);
  return result;
}

} // namespace pinncheck::io
