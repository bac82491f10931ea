// The ONNX operators that read (gather) or write (scatter) elements at indices which an input gives.

#include "io/networks/onnx_node.h"
#include "support/containers.h"

#include <fmt/format.h>

#include <cmath>

namespace pinncheck::io {
namespace {

/// What a gather gives for constant indices.
using ConstantGather = std::function<SymbolicArray(const SymbolicArray& indices)>;

/// A gather along an axis of `extent` entries, by indices that depend on the input. It gathers each entry in
/// turn, and chooses it where the index names it. `aligned_shape` is a shape for the indices in which they
/// broadcast against the result. An index out of range, for which ONNX defines no result, takes the nearest
/// end.
SymbolicArray gather_by_choices(GraphBuilder& builder, const ConstantGather& gather,
                                const SymbolicArray& indices, long long extent,
                                const ArrayShape& aligned_shape) {
  // Each entry costs steps of the graph, at every evaluation.
  constexpr int max_extent = 1000;
  // The indices are integers, so i + half > k says that i >= k.
  constexpr double half = 0.5;
  if (extent > max_extent)
    throw GraphError(
        fmt::format("an index that depends on the input may choose among {} entries at most", max_extent));
  const auto entry = [&](int k) { return gather(broadcast(scalar_array(k), indices.shape)); };
  const SymbolicArray given = reshaped(indices, aligned_shape);
  const SymbolicArray from_end = affine(builder, given, 1, static_cast<double>(extent));
  const SymbolicArray index = chosen(builder, affine(builder, given, 1, half), given, from_end);
  SymbolicArray result = entry(0);
  for (int k = 1; k < extent; ++k)
    result = chosen(builder, affine(builder, index, 1, half - k), entry(k), result);
  return result;
}

/// Some elements of an array, arranged in a shape: what a gather reads, or a scatter writes.
struct Selection {
  ArrayShape shape;
  /// For each element of that shape, its `flat_position` in the array.
  std::vector<int> positions = {};
};

/// One element, as a scalar.
SymbolicArray element_at(const SymbolicArray& x, int position) {
  return {.shape = {}, .elements = {x.elements.at(position)}, .type = x.type};
}

SymbolicArray selected(const SymbolicArray& x, const Selection& selection) {
  SymbolicArray result{.shape = selection.shape, .type = x.type};
  for (const int position : selection.positions)
    result.elements.push_back(x.elements[position]);
  return result;
}

/// Of Gather: x[..., indices, ...], where the axes of `indices` take the place of `axis`.
Selection select_along_axis(const SymbolicArray& x, int axis, const SymbolicArray& indices) {
  const IntegerList list = known_integers(indices);
  Selection selection{x.shape};
  ArrayShape& shape = selection.shape;
  shape[axis] = count(list);
  for_each_index(shape, [&](ArrayIndex index) {
    index[axis] = list[index[axis]];
    selection.positions.push_back(flat_position(x.shape, index));
  });
  shape.erase(shape.begin() + axis);
  shape.insert(shape.begin() + axis, indices.shape.begin(), indices.shape.end());
  check_shape(shape);
  return selection;
}

/// Of GatherElements and ScatterElements: for axis 1, the element x[i, indices[i, j, k], k] at each (i, j,
/// k).
Selection select_elements(const SymbolicArray& x, int axis, const SymbolicArray& indices) {
  const IntegerList list = known_integers(indices);
  Selection selection{indices.shape};
  for_each_index(indices.shape, [&](ArrayIndex index) {
    index.at(axis) = list[selection.positions.size()];
    selection.positions.push_back(flat_position(x.shape, index));
  });
  return selection;
}

/// Of GatherND and ScatterND: each row of `indices`, along its last axis, gives the leading indices of one
/// slice of `x`. Before those come `n_shared` axes that the two arrays have in common.
Selection select_slices(const SymbolicArray& x, const SymbolicArray& indices, long long n_shared) {
  const IntegerList list = known_integers(indices);
  const int row_length = static_cast<int>(indices.shape.at(indices.rank() - 1));
  if (n_shared < 0 || n_shared >= indices.rank() || n_shared + row_length > x.rank() ||
      !std::equal(x.shape.begin(), x.shape.begin() + n_shared, indices.shape.begin()))
    throw GraphError("the shapes of its inputs do not fit");
  const ArrayShape shape_of_rows(indices.shape.begin(), indices.shape.end() - 1);
  Selection selection{shape_of_rows};
  selection.shape.insert(selection.shape.end(), x.shape.begin() + n_shared + row_length, x.shape.end());
  for_each_index(selection.shape, [&](const ArrayIndex& index) {
    const auto within_slice = index.begin() + count(shape_of_rows);
    const auto row = list.begin() + flat_position(shape_of_rows, {index.begin(), within_slice}) * row_length;
    ArrayIndex source(index.begin(), index.begin() + n_shared);
    source.insert(source.end(), row, row + row_length);
    source.insert(source.end(), within_slice, index.end());
    selection.positions.push_back(flat_position(x.shape, source));
  });
  return selection;
}

SymbolicArray gather(const OnnxNode& node, GraphBuilder& builder) {
  const SymbolicArray& x = node.input(0);
  const SymbolicArray& indices = node.input(1);
  const int axis = node.axis(0);
  const auto take = [&](const SymbolicArray& known) {
    return selected(x, select_along_axis(x, axis, known));
  };
  if (indices.is_constant())
    return take(indices);
  ArrayShape aligned = indices.shape;
  aligned.insert(aligned.end(), x.rank() - axis - 1, 1);
  return gather_by_choices(builder, take, indices, x.shape[axis], aligned);
}

SymbolicArray gather_elements(const OnnxNode& node, GraphBuilder& builder) {
  const SymbolicArray& x = node.input(0);
  const SymbolicArray& indices = node.input(1);
  const int axis = node.axis(0);
  const auto take = [&](const SymbolicArray& known) { return selected(x, select_elements(x, axis, known)); };
  if (indices.is_constant())
    return take(indices);
  return gather_by_choices(builder, take, indices, x.shape[axis], indices.shape);
}

SymbolicArray gather_nd(const OnnxNode& node, GraphBuilder& builder) {
  const SymbolicArray& x = node.input(0);
  const SymbolicArray& indices = node.input(1);
  const long long n_shared = node.integer("batch_dims", 0);
  const auto take = [&](const SymbolicArray& known) {
    return selected(x, select_slices(x, known, n_shared));
  };
  // Along several axes, `take` refuses indices that depend on the input.
  if (indices.is_constant() || indices.shape.at(indices.rank() - 1) != 1)
    return take(indices);
  const int axis = checked_axis(n_shared, x.rank());
  ArrayShape aligned(indices.shape.begin(), indices.shape.end() - 1);
  aligned.insert(aligned.end(), x.rank() - axis - 1, 1);
  return gather_by_choices(builder, take, indices, x.shape[axis], aligned);
}

/// Input 0, with input 2 written over the selected elements, or combined with them by the node's "reduction".
SymbolicArray scattered(const OnnxNode& node, GraphBuilder& builder, const Selection& selection) {
  const std::map<std::string, BinaryOperandFunction> reductions{
      {"add", &GraphBuilder::add}, {"mul", &GraphBuilder::multiply}, {"max", maximum}, {"min", minimum}};
  const auto reduction = reductions.find(node.choice("reduction", {"none", "add", "mul", "max", "min"}));
  const SymbolicArray& updates = node.input(2);
  if (updates.shape != selection.shape)
    throw GraphError("the shapes of its inputs do not fit");
  SymbolicArray result = node.input(0);
  for (int k = 0; k < count(selection.positions); ++k) {
    network::Operand& target = result.elements[selection.positions[k]];
    if (reduction == reductions.end())
      target = updates.elements[k];
    else
      target = elementwise(builder, reduction->second, element_at(result, selection.positions[k]),
                           element_at(updates, k))
                   .elements[0];
  }
  return result;
}

SymbolicArray scatter_elements(const OnnxNode& node, GraphBuilder& builder) {
  return scattered(node, builder, select_elements(node.input(0), node.axis(0), node.input(1)));
}

SymbolicArray scatter_nd(const OnnxNode& node, GraphBuilder& builder) {
  return scattered(node, builder, select_slices(node.input(0), node.input(1), 0));
}

/// The inputs are the indices, the number of classes, and the two values for "off" and "on".
SymbolicArray one_hot(const OnnxNode& node, GraphBuilder& builder) {
  SymbolicArray indices = elementwise(builder, truncated, node.input(0));
  const int axis = checked_axis(node.integer("axis", -1), indices.rank() + 1);
  const double n_classes = std::trunc(node.known_input(1));
  indices.shape.insert(indices.shape.begin() + axis, 1);
  ArrayShape shape(indices.rank(), 1);
  shape[axis] = known_integers(scalar_array(n_classes))[0];
  const SymbolicArray classes = tabulated(shape, ArrayType::integer, [&](const ArrayIndex& index) {
    return network::constant_operand(static_cast<double>(index[axis]));
  });
  const SymbolicArray from_start = elementwise(builder, equal, indices, classes);
  const SymbolicArray from_end =
      elementwise(builder, equal, indices, affine(builder, classes, 1, -n_classes));
  return chosen(builder, add(builder, from_start, from_end), element_at(node.input(2), 1),
                element_at(node.input(2), 0));
}

/// A column for each element that is not zero, with its index. Its shape depends on the values, so those must
/// be constant.
SymbolicArray non_zero(const OnnxNode& node) {
  const SymbolicArray& x = node.input(0);
  const std::vector<double> values = known_values(x);
  const IntegerList strides = strides_of(x.shape);
  std::vector<int> positions;
  for (int k = 0; k < count(values); ++k)
    if (values[k] != 0)
      positions.push_back(k);
  return tabulated({x.rank(), count(positions)}, ArrayType::integer, [&](const ArrayIndex& index) {
    const long long axis = index[0];
    const long long coordinate = positions[index[1]] / strides[axis] % x.shape[axis];
    return network::constant_operand(static_cast<double>(coordinate));
  });
}

} // namespace

OnnxOperatorTable indexing_operators() {
  return {
      {"Gather", {gather, 2, {"axis"}}},
      {"GatherElements", {gather_elements, 2, {"axis"}}},
      {"GatherND", {gather_nd, 2, {"batch_dims"}}},
      {"NonZero", {non_zero, 1}},
      {"OneHot", {one_hot, 3, {"axis"}}},
      {"Scatter", {scatter_elements, 3, {"axis"}}},
      {"ScatterElements", {scatter_elements, 3, {"axis", "reduction"}}},
      {"ScatterND", {scatter_nd, 3, {"reduction"}}},
  };
}

} // namespace pinncheck::io
