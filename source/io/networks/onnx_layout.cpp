#include "io/networks/onnx_node.h"
#include "support/containers.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace pinncheck::io {
namespace {

Array constant(const Node& node) {
  if (node.attributes.size() != 1 || !node.texts.empty())
    throw GraphError("its value is not numeric");
  return node.attributes.begin()->second;
}

Array constant_of_shape(const Node& node) {
  const Shape shape = known_integers(node.input(0));
  const auto value = node.attributes.find("value");
  return {shape, network::Operands(size_of(shape), network::constant_operand(node.number("value", 0))),
          value == node.attributes.end() ? ElementType::real : value->second.type};
}

Array shape(const Node& node) {
  const Array& x = node.input(0);
  Array result{{}, {}, ElementType::whole};
  const long long end = clamped(node.integer("end", x.rank()), x.rank(), 0, x.rank());
  for (long long axis = clamped(node.integer("start", 0), x.rank(), 0, x.rank()); axis < end; ++axis)
    result.elements.push_back(network::constant_operand(static_cast<double>(x.shape[axis])));
  result.shape = {count(result.elements)};
  return result;
}

Array reshape(const Node& node) {
  const Array& x = node.input(0);
  Shape shape = node.required_integers("shape", 1);
  for (int axis = 0; axis < count(shape); ++axis)
    if (shape[axis] == 0 && node.integer("allowzero", 0) == 0)
      shape[axis] = x.shape.at(axis);
  if (const auto open = std::find(shape.begin(), shape.end(), -1); open != shape.end()) {
    *open = 1;
    *open = count(x.elements) / std::max(1, size_of(shape));
  }
  return reshaped(x, shape);
}

Array flatten(const Node& node) {
  const Array& x = node.input(0);
  const long long given = node.integer("axis", 1);
  const int axis = given == x.rank() ? x.rank() : axis_of(given, x.rank());
  return reshaped(x, {size_between(x.shape, 0, axis), size_between(x.shape, axis, x.rank())});
}

Array squeeze(const Node& node) {
  Shape shape = node.input(0).shape;
  const auto axes = node.integers("axes", 1);
  for (const long long axis : axes.value_or(Shape{}))
    shape[axis_of(axis, count(shape))] = -1;
  std::erase(shape, axes ? -1 : 1);
  return reshaped(node.input(0), shape);
}

Array unsqueeze(const Node& node) {
  Shape shape = node.input(0).shape;
  Shape axes = node.required_integers("axes", 1);
  for (long long& axis : axes)
    axis = axis_of(axis, count(shape) + count(axes));
  std::sort(axes.begin(), axes.end());
  for (const long long axis : axes)
    shape.insert(shape.begin() + std::min<long long>(axis, count(shape)), 1);
  return reshaped(node.input(0), shape);
}

Array transpose(const Node& node) {
  Shape reversed(node.input(0).rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return permuted(node.input(0), node.integers("perm").value_or(reversed));
}

Array slice(const Node& node) {
  const Shape starts = node.required_integers("starts", 1);
  const Shape ends = node.required_integers("ends", 2);
  const auto axes = node.integers("axes", 3);
  const auto steps = node.integers("steps", 4);
  Array x = node.input(0);
  for (int k = 0; k < count(starts); ++k)
    x = sliced(x, axis_of(axes ? axes->at(k) : k, x.rank()), starts[k], ends.at(k), steps ? steps->at(k) : 1);
  return x;
}

std::vector<Array> split(const Node& node, network::GraphBuilder& /*builder*/) {
  const Array& x = node.input(0);
  const int axis = node.axis(0);
  const long long extent = x.shape[axis];
  // Where the parts cannot be equal, the last is smaller.
  Shape even(node.outputs, (extent + node.outputs - 1) / std::max(1, node.outputs));
  if (!even.empty())
    even.back() = extent - even.back() * (node.outputs - 1);
  const Shape sizes = node.integers("split", 1).value_or(even);
  if (count(sizes) != node.outputs || node.integer("num_outputs", node.outputs) != node.outputs ||
      std::accumulate(sizes.begin(), sizes.end(), 0LL) != extent)
    throw GraphError("its sizes do not fit");
  std::vector<Array> parts;
  long long start = 0;
  for (const long long size : sizes) {
    if (size < 0)
      throw GraphError("its sizes do not fit");
    parts.push_back(sliced(x, axis, start, start + size));
    start += size;
  }
  return parts;
}

/// Its results are the items of one sequence.
std::vector<Array> split_to_sequence(const Node& node, network::GraphBuilder& builder) {
  constexpr int most_items = 100'000;
  const Array& x = node.input(0);
  const int axis = node.axis(0);
  Shape sizes = node.integers("split", 1).value_or(Shape{1});
  if (!node.has_input(1) || node.input(1).rank() == 0) {
    const long long size = std::max(1LL, sizes.at(0));
    sizes.assign(x.shape[axis] / size, size);
    if (x.shape[axis] % size != 0)
      sizes.push_back(x.shape[axis] % size);
  }
  if (count(sizes) > most_items)
    throw GraphError("the sequence is longer than the limit");
  Node plain{{&x}, count(sizes), node.opset, {{"axis", scalar(axis)}}};
  for (const long long size : sizes)
    plain.attributes["split"].elements.push_back(network::constant_operand(static_cast<double>(size)));
  std::vector<Array> parts = split(plain, builder);
  if (!node.has_input(1) && !node.flag("keepdims", true))
    for (Array& part : parts)
      part.shape.erase(part.shape.begin() + axis);
  return parts;
}

Array concat(const Node& node) {
  std::vector<const Array*> parts;
  for (int k = 0; k < count(node.inputs); ++k)
    parts.push_back(&node.input(k));
  return concatenated(parts, node.integer("axis", 0));
}

/// Its inputs are the items of one sequence.
Array concat_from_sequence(const Node& node) {
  if (!node.flag("new_axis"))
    return concat(node);
  std::vector<Array> layers;
  layers.reserve(node.inputs.size());
  Node stack = node;
  for (int k = 0; k < count(node.inputs); ++k) {
    Array& layer = layers.emplace_back(node.input(k));
    layer.shape.insert(layer.shape.begin() + axis_of(node.integer("axis", 0), layer.rank() + 1), 1);
    stack.inputs[k] = &layer;
  }
  return concat(stack);
}

Array tile(const Node& node) {
  const Array& x = node.input(0);
  Shape shape = known_integers(node.input(1));
  if (count(shape) != x.rank())
    throw GraphError("it needs one count for each axis");
  std::transform(shape.begin(), shape.end(), x.shape.begin(), shape.begin(), std::multiplies());
  return tabulated(shape, x.type, [&](Shape index) {
    std::transform(index.begin(), index.end(), x.shape.begin(), index.begin(), std::modulus());
    return x.elements[position_of(x.shape, index)];
  });
}

/// The index within `extent` whose value a padded array repeats at `index`.
long long repeated_index(long long index, long long extent, const std::string& mode) {
  if (mode == "edge" || extent == 1)
    return std::clamp(index, 0LL, extent - 1);
  const long long period = mode == "wrap" ? extent : 2 * extent - 2;
  const long long phase = (index % period + period) % period;
  return phase < extent ? phase : period - phase;
}

Array pad(const Node& node) {
  const std::string mode = node.choice("mode", {"constant", "reflect", "edge", "wrap"});
  const Shape pads = node.required_integers("pads", 1);
  const network::Operand filling =
      node.has_input(2) ? node.input(2).elements.at(0) : network::constant_operand(node.number("value", 0));
  Array x = node.input(0);
  const Shape axes = node.integers("axes", 3).value_or(axes_from(0, x.rank()));
  if (pads.size() != 2 * axes.size())
    throw GraphError("it needs two pads for each axis");
  for (int k = 0; k < count(axes); ++k) {
    const int axis = axis_of(axes[k], x.rank());
    const long long before = pads[k];
    const long long after = pads[k + count(axes)];
    // A negative pad crops.
    x = sliced(x, axis, std::max(0LL, -before), std::max(0LL, x.shape[axis] + std::min(0LL, after)));
    const long long extent = x.shape[axis];
    Shape shape = x.shape;
    shape[axis] += std::max(0LL, before) + std::max(0LL, after);
    x = tabulated(shape, x.type, [&](Shape index) {
      index[axis] -= std::max(0LL, before);
      if (extent == 0 || (mode == "constant" && (index[axis] < 0 || index[axis] >= extent)))
        return filling;
      index[axis] = repeated_index(index[axis], extent, mode);
      return x.elements[position_of(x.shape, index)];
    });
  }
  return x;
}

Array range(const Node& node) {
  const auto given = [&](int index) { return known_values(node.input(index)).at(0); };
  const double start = given(0);
  const double step = given(2);
  const double size = std::ceil((given(1) - start) / step);
  if (!std::isfinite(size))
    throw GraphError("it has no end");
  return tabulated({static_cast<long long>(std::clamp(size, 0.0, 1e9))}, node.input(0).type,
                   [&](const Shape& index) {
                     return network::constant_operand(start + static_cast<double>(index[0]) * step);
                   });
}

Array eye_like(const Node& node) {
  const Array& x = node.input(0);
  const long long diagonal = node.integer("k", 0);
  const ElementType type =
      node.attributes.contains("dtype") ? element_type(node.integer("dtype", 0)) : x.type;
  return tabulated(x.shape, type, [&](const Shape& index) {
    return network::constant_operand(index.at(1) - index.at(0) == diagonal ? 1 : 0);
  });
}

Array triangle(const Node& node) {
  const Array& x = node.input(0);
  const int rows = axis_of(-2, x.rank());
  const long long diagonal = node.integers("k", 1).value_or(Shape{0}).at(0);
  const bool is_upper = node.flag("upper", true);
  return tabulated(x.shape, x.type, [&](const Shape& index) {
    const long long above = index.back() - index[rows] - diagonal;
    return (is_upper ? above >= 0 : above <= 0) ? x.elements[position_of(x.shape, index)]
                                                : network::constant_operand(0);
  });
}

Array identity(const Node& node) {
  return node.input(0);
}

std::vector<Array> dropout(const Node& node, network::GraphBuilder& /*builder*/) {
  const bool is_training = node.has_input(2) && known_values(node.input(2)).at(0) != 0;
  if (is_training && (!node.has_input(1) || known_values(node.input(1)).at(0) != 0))
    throw GraphError("it is in training mode, and so is random. Call model.eval() before the export");
  return {node.input(0), broadcast(scalar(1, ElementType::truth), node.input(0).shape)};
}

Array expand(const Node& node) {
  const Shape shape = known_integers(node.input(1));
  size_of(shape);
  return broadcast(node.input(0), shape);
}

Array size(const Node& node) {
  return scalar(count(node.input(0).elements), ElementType::whole);
}

} // namespace

Operators layout_operators() {
  return {
      {"Concat", {concat, any_number, {"axis"}}},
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
      {"Shape", {shape, 1, {"start", "end"}}},
      {"Size", {size, 1}},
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
