#include "io/networks/symbolic_array.h"

#include "support/containers.h"
#include "support/limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pinncheck::io {
namespace {

/// Steps `index` on to the next element, as an odometer does.
void advance(ArrayIndex& index, const ArrayShape& shape) {
  for (int axis = count(shape) - 1; axis >= 0; --axis) {
    ++index[axis];
    if (index[axis] < shape[axis])
      return;
    index[axis] = 0;
  }
}

} // namespace

SymbolicArray scalar_array(double value, ArrayType type) {
  return {.shape = {}, .elements = {network::constant_operand(value)}, .type = type};
}

SymbolicArray constant_array(const ArrayShape& shape, const std::vector<double>& values, ArrayType type) {
  if (n_elements(shape) != count(values))
    throw GraphError("a tensor is truncated: the count of its numbers does not fit its shape. Save it again");
  return {shape, network::constant_operands(values), type};
}

SymbolicArray integer_array(const IntegerList& values) {
  return constant_array({count(values)}, {values.begin(), values.end()}, ArrayType::integer);
}

std::vector<double> known_values(const SymbolicArray& array) {
  if (!array.is_constant())
    throw GraphError("a shape, an index or a condition depends on the input, which is not supported. In "
                     "place of x[mask], or of an 'if' on a tensor, use torch.where");
  return network::constant_values(array.elements);
}

IntegerList known_integers(const SymbolicArray& array) {
  IntegerList integers;
  for (const double value : known_values(array)) {
    if (value != std::floor(value))
      throw GraphError("a shape or an index is not a whole number");
    integers.push_back(saturated_integer(value));
  }
  return integers;
}

long long saturated_integer(double value) {
  // Above every extent, so the 2^63 - 1 with which exporters end an open slice keeps its meaning. And the
  // product of two such numbers still fits 64 bits.
  constexpr double max_integer = 1e9;
  static_assert(max_integer > limits::tensor_elements);
  return static_cast<long long>(std::clamp(value, -max_integer, max_integer));
}

void check_shape(const ArrayShape& shape) {
  // Far above the rank of any layer. Einsum has a label for each of so many axes.
  constexpr int max_rank = 16;
  // An extent of 0 counts as 1, so that an empty array cannot hide a huge axis. A double cannot overflow
  // here.
  double size = 1;
  for (const long long extent : shape)
    size *= static_cast<double>(std::max(extent, 1LL));
  if (size > limits::tensor_elements || count(shape) > max_rank)
    throw GraphError(fmt::format("a tensor is larger than the limit of {} numbers or {} axes. If that is the "
                                 "batch, export with a batch of one point",
                                 limits::tensor_elements, max_rank));
  if (std::ranges::any_of(shape, [](long long extent) { return extent < 0; }))
    throw GraphError("a tensor has a negative extent");
}

int n_elements(const ArrayShape& shape) {
  check_shape(shape);
  return static_cast<int>(std::accumulate(shape.begin(), shape.end(), 1LL, std::multiplies()));
}

int n_elements(const ArrayShape& shape, int first, int end) {
  return n_elements({shape.begin() + first, shape.begin() + end});
}

ArrayShape common_shape(const ArrayShape& a, const ArrayShape& b) {
  if (a.size() < b.size())
    return common_shape(b, a);
  // The shapes are aligned at their last axes.
  ArrayShape shape = a;
  for (int k = 1; k <= count(b); ++k) {
    long long& extent = shape[count(a) - k];
    const long long other = b[count(b) - k];
    if (extent == 1)
      extent = other;
    else if (extent != other && other != 1)
      throw GraphError(
          fmt::format("shapes [{}] and [{}] do not fit", fmt::join(a, ", "), fmt::join(b, ", ")));
  }
  return shape;
}

IntegerList strides_of(const ArrayShape& shape) {
  IntegerList strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), 1LL, std::multiplies());
  return strides;
}

ArrayAxes axes_from(int first, int rank) {
  ArrayAxes axes(std::max(0, rank - first));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

int checked_axis(long long axis, int rank) {
  if (axis < -rank || axis >= rank)
    throw GraphError(fmt::format("there is no axis {} in a tensor of rank {}", axis, rank));
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

int flat_position(const ArrayShape& shape, const ArrayIndex& index) {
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

long long clamped_index(long long index, long long extent, long long min, long long max) {
  // Not std::clamp, as max may lie below min on an empty axis.
  return std::max(min, std::min(index < 0 ? index + extent : index, max));
}

void for_each_index(const ArrayShape& shape, const std::function<void(const ArrayIndex&)>& visit) {
  ArrayIndex index(shape.size());
  for (int left = n_elements(shape); left > 0; --left) {
    visit(index);
    advance(index, shape);
  }
}

SymbolicArray tabulated(const ArrayShape& shape, ArrayType type,
                        const std::function<network::Operand(const ArrayIndex&)>& element) {
  SymbolicArray result{.shape = shape, .type = type};
  result.elements.reserve(n_elements(shape));
  for_each_index(shape, [&](const ArrayIndex& index) { result.elements.push_back(element(index)); });
  return result;
}

SymbolicArray strided(const SymbolicArray& source, const ArrayShape& shape, const IntegerList& strides,
                      long long offset) {
  SymbolicArray result{shape, network::Operands(n_elements(shape)), source.type};
  ArrayIndex index(shape.size());
  for (network::Operand& element : result.elements) {
    element = source.elements.at(std::inner_product(index.begin(), index.end(), strides.begin(), offset));
    advance(index, shape);
  }
  return result;
}

SymbolicArray sliced(const SymbolicArray& x, int axis, long long start, long long end, long long step) {
  if (step == 0)
    throw GraphError("its step is zero");
  const long long extent = x.shape[axis];
  const bool is_forward = step > 0;
  const long long max_index = is_forward ? extent : extent - 1;
  const long long first = clamped_index(start, extent, 0, max_index);
  const long long stop = clamped_index(end, extent, is_forward ? 0 : -1, max_index);
  // (stop - first) / step, rounded up.
  const long long n_taken = (stop - first + step - (is_forward ? 1 : -1)) / step;
  ArrayShape shape = x.shape;
  shape[axis] = std::clamp(n_taken, 0LL, extent);
  IntegerList strides = strides_of(x.shape);
  const long long offset = first * strides[axis];
  strides[axis] *= step;
  return strided(x, shape, strides, offset);
}

SymbolicArray concatenated(const std::vector<const SymbolicArray*>& parts, long long axis) {
  SymbolicArray result{.shape = parts.at(0)->shape, .type = parts.at(0)->type};
  const int along = checked_axis(axis, result.rank());
  for (int k = 1; k < count(parts); ++k) {
    ArrayShape shape = parts[k]->shape;
    result.shape[along] += shape.at(along);
    shape[along] = result.shape[along];
    if (shape != result.shape)
      throw GraphError("the shapes of its inputs do not fit");
  }
  result.elements.reserve(n_elements(result.shape));
  // For each index of the axes before `along`, every part adds one contiguous run of elements.
  const int n_runs = n_elements(result.shape, 0, along);
  for (long run = 0; run < n_runs; ++run)
    for (const SymbolicArray* part : parts) {
      const int length = count(part->elements) / n_runs;
      std::copy_n(part->elements.begin() + run * length, length, std::back_inserter(result.elements));
    }
  return result;
}

SymbolicArray concatenated(const SymbolicArrays& parts, long long axis) {
  std::vector<const SymbolicArray*> pointers;
  for (const SymbolicArray& part : parts)
    pointers.push_back(&part);
  return concatenated(pointers, axis);
}

SymbolicArray reshaped(SymbolicArray x, ArrayShape shape) {
  if (n_elements(shape) != count(x.elements))
    throw GraphError("the new shape holds another number of elements");
  x.shape = std::move(shape);
  return x;
}

SymbolicArray squeezed(SymbolicArray x, const ArrayAxes& axes) {
  constexpr long long dropped = -1;
  ArrayShape shape = x.shape;
  for (const long long axis : axes)
    shape[checked_axis(axis, x.rank())] = dropped;
  std::erase(shape, dropped);
  return reshaped(std::move(x), shape);
}

SymbolicArray permuted(const SymbolicArray& source, const ArrayAxes& axes) {
  if (!std::ranges::is_permutation(axes, axes_from(0, source.rank())))
    throw GraphError("its axes are no permutation");
  const IntegerList source_strides = strides_of(source.shape);
  ArrayShape shape;
  IntegerList strides;
  for (const long long axis : axes) {
    shape.push_back(source.shape[axis]);
    strides.push_back(source_strides[axis]);
  }
  return strided(source, shape, strides);
}

SymbolicArray broadcast(const SymbolicArray& source, const ArrayShape& shape) {
  // A stride of 0 repeats the source, along its axes of extent 1 and along those that it lacks.
  const ArrayShape common = common_shape(source.shape, shape);
  IntegerList strides = strides_of(source.shape);
  for (int axis = 0; axis < source.rank(); ++axis)
    if (source.shape[axis] == 1)
      strides[axis] = 0;
  strides.insert(strides.begin(), common.size() - strides.size(), 0);
  return strided(source, common, strides);
}

} // namespace pinncheck::io
