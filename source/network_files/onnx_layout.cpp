#include "network_files/onnx_node.h"
#include "support/text.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace pinncheck {
namespace {

Shape required(const Node& node, const std::string& name, int index) {
  const auto list = node.integers(name, index);
  if (!list)
    throw GraphError("it lacks its '" + name + "'");
  return *list;
}

Array reshaped(Array x, Shape shape) {
  if (size_of(shape) != count(x.elements))
    throw GraphError("the new shape holds another number of elements");
  x.shape = std::move(shape);
  return x;
}

int size_between(const Shape& shape, int from, int to) {
  return size_of({shape.begin() + from, shape.begin() + to});
}

Array constant(const Node& node) {
  if (node.attributes.size() != 1)
    throw GraphError("its value is not numeric");
  return node.attributes.begin()->second;
}

Array constant_of_shape(const Node& node) {
  const Shape shape = known_integers(node.input(0));
  const auto value = node.attributes.find("value");
  return {shape, Picks(size_of(shape), constant_pick(node.number("value", 0))),
          value != node.attributes.end() && value->second.is_integer};
}

/// An index that may count from the end, brought into [lowest, highest].
long long clamped(long long index, long long extent, long long lowest, long long highest) {
  return std::max(lowest, std::min(index < 0 ? index + extent : index, highest));
}

Array shape(const Node& node) {
  const Array& x = node.input(0);
  Array result{{}, {}, true};
  const long long end = clamped(node.integer("end", x.rank()), x.rank(), 0, x.rank());
  for (long long axis = clamped(node.integer("start", 0), x.rank(), 0, x.rank()); axis < end; ++axis)
    result.elements.push_back(constant_pick(static_cast<double>(x.shape[axis])));
  result.shape = {count(result.elements)};
  return result;
}

Array reshape(const Node& node) {
  const Array& x = node.input(0);
  Shape shape = required(node, "shape", 1);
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
  Shape axes = required(node, "axes", 1);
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

Array concat(const Node& node) {
  Array result{node.input(0).shape, {}, node.input(0).is_integer};
  const int axis = axis_of(node.integer("axis", 0), result.rank());
  for (int k = 1; k < count(node.inputs); ++k) {
    Shape others = node.input(k).shape;
    result.shape[axis] += std::exchange(others.at(axis), 0);
    others[axis] = result.shape[axis];
    if (others != result.shape)
      throw GraphError("the shapes of its inputs do not fit");
  }
  result.elements.reserve(size_of(result.shape));
  const int outer = size_between(result.shape, 0, axis);
  for (long o = 0; o < outer; ++o)
    for (const Array* part : node.inputs) {
      const int run = count(part->elements) / outer;
      std::copy_n(part->elements.begin() + o * run, run, std::back_inserter(result.elements));
    }
  return result;
}

Array gather(const Node& node) {
  const Array& x = node.input(0);
  const int axis = axis_of(node.integer("axis", 0), x.rank());
  const long long extent = x.shape[axis];
  const Shape indices = known_integers(node.input(1));
  Array result{x.shape, {}, x.is_integer};
  result.shape.insert(result.shape.erase(result.shape.begin() + axis), node.input(1).shape.begin(),
                      node.input(1).shape.end());
  result.elements.reserve(size_of(result.shape));
  const int run = size_between(x.shape, axis + 1, x.rank());
  for (int o = 0, outer = size_between(x.shape, 0, axis); o < outer; ++o)
    for (const long long index : indices) {
      if (index < -extent || index >= extent)
        throw GraphError("an index is out of range");
      std::copy_n(x.elements.begin() + (o * extent + (index + extent) % extent) * run, run,
                  std::back_inserter(result.elements));
    }
  return result;
}

Array sliced(const Array& x, int axis, long long start, long long end, long long step) {
  if (step == 0)
    throw GraphError("its step is zero");
  Shape shape = x.shape;
  Shape strides = strides_of(shape);
  const long long extent = shape[axis];
  start = clamped(start, extent, 0, step > 0 ? extent : extent - 1);
  end = step > 0 ? clamped(end, extent, 0, extent) : clamped(end, extent, -1, extent - 1);
  shape[axis] = std::max(0LL, (end - start + step - (step > 0 ? 1 : -1)) / step);
  const long long offset = start * std::exchange(strides[axis], strides[axis] * step);
  return strided(x, shape, strides, offset);
}

Array slice(const Node& node) {
  const Shape starts = required(node, "starts", 1);
  const Shape ends = required(node, "ends", 2);
  const auto axes = node.integers("axes", 3);
  const auto steps = node.integers("steps", 4);
  Array x = node.input(0);
  for (int k = 0; k < count(starts); ++k)
    x = sliced(x, axis_of(axes ? axes->at(k) : k, x.rank()), starts[k], ends.at(k), steps ? steps->at(k) : 1);
  return x;
}

std::vector<Array> split(const Node& node, Builder& /*builder*/) {
  const Array& x = node.input(0);
  const int axis = axis_of(node.integer("axis", 0), x.rank());
  const Shape even(node.outputs, (x.shape[axis] + node.outputs - 1) / std::max(1, node.outputs));
  std::vector<Array> parts;
  long long start = 0;
  for (const long long size : node.integers("split", 1).value_or(even)) {
    if (size < 0 || count(parts) == node.outputs)
      throw GraphError("its sizes do not fit");
    parts.push_back(sliced(x, axis, start, start + size, 1));
    start += size;
  }
  return parts;
}

Operator single(Array (*f)(const Node&)) {
  return [f](const Node& node, Builder&) { return std::vector{f(node)}; };
}

} // namespace

Operators layout_operators() {
  return {
      {"Identity", single([](const Node& node) { return node.input(0); })},
      {"Expand",
       single([](const Node& node) { return broadcast(node.input(0), known_integers(node.input(1))); })},
      {"Constant", single(constant)},
      {"ConstantOfShape", single(constant_of_shape)},
      {"Shape", single(shape)},
      {"Reshape", single(reshape)},
      {"Flatten", single(flatten)},
      {"Squeeze", single(squeeze)},
      {"Unsqueeze", single(unsqueeze)},
      {"Transpose", single(transpose)},
      {"Concat", single(concat)},
      {"Gather", single(gather)},
      {"Slice", single(slice)},
      {"Split", split},
  };
}

} // namespace pinncheck
