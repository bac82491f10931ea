// The ONNX operators that compute nothing: they make constants, or rearrange the elements of their inputs.
// None of them adds a step to the graph.

#include "io/networks/onnx_node.h"
#include "support/containers.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pinncheck::io {
namespace {

using network::constant_operand;

// Constants.

SymbolicArray constant(const OnnxNode& node) {
  if (node.attributes.size() != 1 || !node.text_attributes.empty())
    throw GraphError("its value is not numeric");
  return node.attributes.begin()->second;
}

SymbolicArray constant_of_shape(const OnnxNode& node) {
  const ArrayShape shape = known_integers(node.input(0));
  const ArrayType type =
      node.attributes.contains("value") ? node.attributes.at("value").type : ArrayType::real;
  return {shape, Operands(n_elements(shape), constant_operand(node.number("value", 0))), type};
}

SymbolicArray shape_of_input(const OnnxNode& node) {
  const SymbolicArray extents = integer_array(node.input(0).shape);
  return sliced(extents, 0, node.integer("start", 0), node.integer("end", node.input(0).rank()));
}

SymbolicArray size_of_input(const OnnxNode& node) {
  return scalar_array(count(node.input(0).elements), ArrayType::integer);
}

SymbolicArray range(const OnnxNode& node) {
  const double start = node.known_input(0);
  const double step = node.known_input(2);
  const double length = std::ceil((node.known_input(1) - start) / step);
  if (!std::isfinite(length))
    throw GraphError("it has no end");
  return tabulated({std::max(0LL, saturated_integer(length))}, node.input(0).type,
                   [&](const ArrayIndex& index) {
                     return constant_operand(start + static_cast<double>(index[0]) * step);
                   });
}

SymbolicArray eye_like(const OnnxNode& node) {
  const SymbolicArray& x = node.input(0);
  const long long diagonal = node.integer("k", 0);
  const ArrayType type = node.attributes.contains("dtype") ? array_type_of(node.integer("dtype", 0)) : x.type;
  return tabulated(x.shape, type, [&](const ArrayIndex& index) {
    return constant_operand(index.at(1) - index.at(0) == diagonal ? 1 : 0);
  });
}

// The same elements in another shape or order.

SymbolicArray identity(const OnnxNode& node) {
  return node.input(0);
}

/// Outside training it drops nothing. The second output is the mask of what was kept.
SymbolicArrays dropout(const OnnxNode& node, GraphBuilder& /*builder*/) {
  const bool is_training = node.has_input(2) && node.known_input(2) != 0;
  if (is_training && (!node.has_input(1) || node.known_input(1) != 0))
    throw GraphError("it is in training mode, and so is random. Call model.eval() before the export");
  return {node.input(0), broadcast(scalar_array(1, ArrayType::boolean), node.input(0).shape)};
}

/// In the new shape, 0 keeps the old extent, and -1 takes whatever is left.
SymbolicArray reshape(const OnnxNode& node) {
  const SymbolicArray& x = node.input(0);
  ArrayShape shape = node.required_integers("shape", 1);
  for (int axis = 0; axis < count(shape); ++axis)
    if (shape[axis] == 0 && !node.flag("allowzero"))
      shape[axis] = x.shape.at(axis);
  const auto open_extent = std::ranges::find(shape, -1);
  if (open_extent != shape.end()) {
    *open_extent = 1;
    const int size_of_others = n_elements(shape);
    *open_extent = count(x.elements) / std::max(1, size_of_others);
  }
  return reshaped(x, shape);
}

SymbolicArray flatten(const OnnxNode& node) {
  const SymbolicArray& x = node.input(0);
  const int axis = node.integer("axis", 1) == x.rank() ? x.rank() : node.axis(1);
  return reshaped(x, {n_elements(x.shape, 0, axis), n_elements(x.shape, axis, x.rank())});
}

SymbolicArray squeeze(const OnnxNode& node) {
  if (const std::optional<ArrayAxes> axes = node.integers("axes", 1))
    return squeezed(node.input(0), *axes);
  ArrayShape shape = node.input(0).shape;
  std::erase(shape, 1);
  return reshaped(node.input(0), shape);
}

/// The axes are those of the result.
SymbolicArray unsqueeze(const OnnxNode& node) {
  ArrayShape shape = node.input(0).shape;
  ArrayAxes axes = node.required_integers("axes", 1);
  for (long long& axis : axes)
    axis = checked_axis(axis, count(shape) + count(axes));
  std::ranges::sort(axes);
  // An axis that is listed twice may lie past the end.
  for (const long long axis : axes)
    shape.insert(shape.begin() + std::min<long long>(axis, count(shape)), 1);
  return reshaped(node.input(0), shape);
}

SymbolicArray transpose(const OnnxNode& node) {
  ArrayAxes reversed = axes_from(0, node.input(0).rank());
  std::ranges::reverse(reversed);
  return permuted(node.input(0), node.integers("perm").value_or(reversed));
}

// Parts of an array.

SymbolicArray slice(const OnnxNode& node) {
  const IntegerList starts = node.required_integers("starts", 1);
  const IntegerList ends = node.required_integers("ends", 2);
  const ArrayAxes axes = node.integers("axes", 3).value_or(axes_from(0, count(starts)));
  const IntegerList steps = node.integers("steps", 4).value_or(IntegerList(starts.size(), 1));
  SymbolicArray x = node.input(0);
  for (int k = 0; k < count(starts); ++k)
    x = sliced(x, checked_axis(axes.at(k), x.rank()), starts[k], ends.at(k), steps.at(k));
  return x;
}

SymbolicArrays split_by_sizes(const SymbolicArray& x, int axis, const IntegerList& sizes) {
  if (std::accumulate(sizes.begin(), sizes.end(), 0LL) != x.shape[axis] ||
      std::ranges::any_of(sizes, [](long long size) { return size < 0; }))
    throw GraphError("its sizes do not fit");
  SymbolicArrays parts;
  long long start = 0;
  for (const long long size : sizes) {
    parts.push_back(sliced(x, axis, start, start + size));
    start += size;
  }
  return parts;
}

SymbolicArrays split(const OnnxNode& node, GraphBuilder& /*builder*/) {
  const SymbolicArray& x = node.input(0);
  const int axis = node.axis(0);
  const int n_parts = node.n_outputs;
  // Without sizes the parts are equal or, where they cannot be, the last is smaller.
  const long long equal_size = (x.shape[axis] + n_parts - 1) / std::max(1, n_parts);
  IntegerList default_sizes(n_parts, equal_size);
  if (n_parts > 0)
    default_sizes.back() = x.shape[axis] - equal_size * (n_parts - 1);
  const IntegerList sizes = node.integers("split", 1).value_or(default_sizes);
  if (count(sizes) != n_parts || node.integer("num_outputs", n_parts) != n_parts)
    throw GraphError("its sizes do not fit");
  return split_by_sizes(x, axis, sizes);
}

/// Its results are the items of one sequence. Input 1 lists their sizes, or is the one size of all but the
/// last.
SymbolicArrays split_to_sequence(const OnnxNode& node, GraphBuilder& /*builder*/) {
  // Far above real use. It bounds the memory that the items take before the tracer counts them.
  constexpr int max_items = 100'000;
  const SymbolicArray& x = node.input(0);
  const int axis = node.axis(0);
  IntegerList sizes = node.integers("split", 1).value_or(IntegerList{1});
  if (!node.has_input(1) || node.input(1).rank() == 0) {
    const long long size = std::max(1LL, sizes.at(0));
    sizes.assign(x.shape[axis] / size, size);
    if (x.shape[axis] % size != 0)
      sizes.push_back(x.shape[axis] % size);
  }
  if (count(sizes) > max_items)
    throw GraphError("the sequence is longer than the limit");
  SymbolicArrays parts = split_by_sizes(x, axis, sizes);
  if (!node.has_input(1) && !node.flag("keepdims", true))
    for (SymbolicArray& part : parts)
      part = squeezed(std::move(part), {axis});
  return parts;
}

/// Trilu: the upper or the lower triangle of each matrix, from a given diagonal on.
SymbolicArray triangle(const OnnxNode& node) {
  const SymbolicArray& x = node.input(0);
  const int row_axis = checked_axis(-2, x.rank());
  const long long diagonal = node.integers("k", 1).value_or(IntegerList{0}).at(0);
  const bool is_upper = node.flag("upper", true);
  return tabulated(x.shape, x.type, [&](const ArrayIndex& index) {
    const long long above_diagonal = index.back() - index[row_axis] - diagonal;
    const bool is_kept = is_upper ? above_diagonal >= 0 : above_diagonal <= 0;
    return is_kept ? x.elements[flat_position(x.shape, index)] : constant_operand(0);
  });
}

// Larger arrays.

SymbolicArray concat(const OnnxNode& node) {
  std::vector<const SymbolicArray*> parts;
  for (int k = 0; k < count(node.inputs); ++k)
    parts.push_back(&node.input(k));
  return concatenated(parts, node.integer("axis", 0));
}

/// Its inputs are the items of one sequence.
SymbolicArray concat_from_sequence(const OnnxNode& node) {
  if (!node.flag("new_axis"))
    return concat(node);
  const long long axis = node.integer("axis", 0);
  SymbolicArrays parts;
  for (int k = 0; k < count(node.inputs); ++k) {
    SymbolicArray& part = parts.emplace_back(node.input(k));
    part.shape.insert(part.shape.begin() + checked_axis(axis, part.rank() + 1), 1);
  }
  return concatenated(parts, axis);
}

SymbolicArray expand(const OnnxNode& node) {
  const ArrayShape shape = known_integers(node.input(1));
  check_shape(shape);
  return broadcast(node.input(0), shape);
}

SymbolicArray tile(const OnnxNode& node) {
  const SymbolicArray& x = node.input(0);
  const IntegerList repeats = known_integers(node.input(1));
  if (count(repeats) != x.rank())
    throw GraphError("it needs one count for each axis");
  ArrayShape shape(x.rank());
  std::ranges::transform(repeats, x.shape, shape.begin(), std::multiplies());
  return tabulated(shape, x.type, [&](ArrayIndex index) {
    std::ranges::transform(index, x.shape, index.begin(), std::modulus());
    return x.elements[flat_position(x.shape, index)];
  });
}

enum class PadMode { constant, reflect, edge, wrap };

/// The index in [0, extent) whose element a padded array has at `index`; nothing where it has the constant.
std::optional<long long> unpadded_index(long long index, long long extent, PadMode mode) {
  if (extent == 0 || (mode == PadMode::constant && (index < 0 || index >= extent)))
    return std::nullopt;
  if (mode == PadMode::edge || extent == 1)
    return std::clamp(index, 0LL, extent - 1);
  // A reflection does not repeat the ends: a b c b a b c.
  const long long period = mode == PadMode::wrap ? extent : 2 * extent - 2;
  const long long phase = (index % period + period) % period;
  return phase < extent ? phase : period - phase;
}

/// The pads list what is added before each axis, and then what is added after each. A negative one crops.
SymbolicArray pad(const OnnxNode& node) {
  const std::vector<std::string> mode_names{"constant", "reflect", "edge", "wrap"};
  const auto mode = static_cast<PadMode>(std::ranges::find(mode_names, node.choice("mode", mode_names)) -
                                         mode_names.begin());
  const IntegerList pads = node.required_integers("pads", 1);
  const network::Operand filling =
      node.has_input(2) ? node.input(2).elements.at(0) : constant_operand(node.number("value", 0));
  SymbolicArray x = node.input(0);
  const ArrayAxes axes = node.integers("axes", 3).value_or(axes_from(0, x.rank()));
  if (pads.size() != 2 * axes.size())
    throw GraphError("it needs two pads for each axis");
  for (int k = 0; k < count(axes); ++k) {
    const int axis = checked_axis(axes[k], x.rank());
    const long long before = pads[k];
    const long long after = pads[k + count(axes)];
    const SymbolicArray cropped =
        sliced(x, axis, std::max(0LL, -before), std::max(0LL, x.shape[axis] + std::min(0LL, after)));
    ArrayShape shape = cropped.shape;
    shape[axis] += std::max(0LL, before) + std::max(0LL, after);
    x = tabulated(shape, x.type, [&](ArrayIndex index) {
      const auto source = unpadded_index(index[axis] - std::max(0LL, before), cropped.shape[axis], mode);
      if (!source)
        return filling;
      index[axis] = *source;
      return cropped.elements[flat_position(cropped.shape, index)];
    });
  }
  return x;
}

} // namespace

OnnxOperatorTable layout_operators() {
  return {
      {"Concat", {concat, OnnxOperator::any_number, {"axis"}}},
      {"ConcatFromSequence", {concat_from_sequence, 1, {"axis", "new_axis"}}},
      {"Constant", {constant, 0, {"value", "value_float", "value_floats", "value_int", "value_ints"}}},
      {"ConstantOfShape", {constant_of_shape, 1, {"value"}}},
      {"Dropout", {dropout, 3, {"ratio", "seed"}}},
      {"Expand", {expand, 2}},
      {"EyeLike", {eye_like, 1, {"dtype", "k"}}},
      {"Flatten", {flatten, 1, {"axis"}}},
      {"Identity", {identity, 1}},
      {"Pad", {pad, 4, {"mode", "pads", "value"}}},
      {"Range", {range, 3}},
      {"Reshape", {reshape, 2, {"allowzero"}}},
      {"Shape", {shape_of_input, 1, {"start", "end"}}},
      {"Size", {size_of_input, 1}},
      {"Slice", {slice, 5, {"starts", "ends", "axes"}}},
      {"Split", {split, 2, {"axis", "split", "num_outputs"}}},
      {"SplitToSequence", {split_to_sequence, 2, {"axis", "keepdims"}}},
      {"Squeeze", {squeeze, 2, {"axes"}}},
      {"Tile", {tile, 2}},
      {"Transpose", {transpose, 1, {"perm"}}},
      {"Trilu", {triangle, 2, {"upper"}}},
      {"Unsqueeze", {unsqueeze, 2, {"axes"}}},
  };
}

} // namespace pinncheck::io
