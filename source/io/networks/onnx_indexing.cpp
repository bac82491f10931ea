// The operators that read or write elements at given indices.

#include "io/networks/array_arithmetic.h"
#include "io/networks/onnx_node.h"
#include "support/containers.h"
#include "support/text.h"

#include <cmath>

namespace pinncheck::io {
namespace {

/// For indices that depend on the input: `candidate(k)` where the index is k. An index out of range, for
/// which ONNX defines no result, takes the nearest end.
Array looked_up(network::GraphBuilder& builder, const Array& indices, long long extent,
                const std::function<Array(const Array&)>& candidate, const Shape& index_shape) {
  constexpr int longest_table = 1000;
  if (extent > longest_table)
    throw GraphError("an index that depends on the input may choose among 1000 entries at most");
  const auto everywhere = [&](int k) { return candidate(broadcast(scalar(k), indices.shape)); };
  const Array given = reshaped(indices, index_shape);
  const Array from_end = scaled(builder, given, 1, static_cast<double>(extent));
  const Array index = chosen(builder, scaled(builder, given, 1, 0.5), given, from_end);
  Array result = everywhere(0);
  for (int k = 1; k < extent; ++k)
    result = chosen(builder, scaled(builder, index, 1, 0.5 - k), everywhere(k), result);
  return result;
}

Array gathered(const Array& x, int axis, const Array& indices) {
  const Shape list = known_integers(indices);
  Shape shape = x.shape;
  shape[axis] = count(list);
  const Array picked = tabulated(shape, x.type, [&](Shape index) {
    index[axis] = list[index[axis]];
    return x.elements[position_of(x.shape, index)];
  });
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(), indices.shape.end());
  return reshaped(picked, shape);
}

Array gather(const Node& node, network::GraphBuilder& builder) {
  const Array& x = node.input(0);
  const Array& indices = node.input(1);
  const int axis = node.axis(0);
  const auto take = [&](const Array& known) { return gathered(x, axis, known); };
  if (all_known(indices.elements))
    return take(indices);
  Shape aligned = indices.shape;
  aligned.insert(aligned.end(), x.rank() - axis - 1, 1);
  return looked_up(builder, indices, x.shape[axis], take, aligned);
}

/// For each element of `indices`, the position in `x` that it names along `axis`.
std::vector<int> element_positions(const Array& x, int axis, const Array& indices) {
  const Shape list = known_integers(indices);
  std::vector<int> positions;
  tabulated(indices.shape, x.type, [&](Shape index) {
    index.at(axis) = list[positions.size()];
    positions.push_back(position_of(x.shape, index));
    return network::Operand();
  });
  return positions;
}

Array taken(const Array& x, const std::vector<int>& positions, const Shape& shape) {
  Array result{shape, {}, x.type};
  for (const int position : positions)
    result.elements.push_back(x.elements[position]);
  return result;
}

Array gather_elements(const Node& node, network::GraphBuilder& builder) {
  const Array& x = node.input(0);
  const Array& indices = node.input(1);
  const int axis = node.axis(0);
  const auto take = [&](const Array& known) {
    return taken(x, element_positions(x, axis, known), known.shape);
  };
  return all_known(indices.elements) ? take(indices)
                                     : looked_up(builder, indices, x.shape[axis], take, indices.shape);
}

/// The slices of `x` that the rows of `indices` name, after `shared` axes that the two have in common.
struct Slices {
  Shape shape;
  std::vector<int> positions = {};
};

Slices slices_at(const Array& x, const Array& indices, long long shared) {
  const Shape list = known_integers(indices);
  const int depth = static_cast<int>(indices.shape.at(indices.rank() - 1));
  if (shared < 0 || shared >= indices.rank() || shared + depth > x.rank() ||
      !std::equal(x.shape.begin(), x.shape.begin() + shared, indices.shape.begin()))
    throw GraphError("the shapes of its inputs do not fit");
  const Shape rows(indices.shape.begin(), indices.shape.end() - 1);
  Slices slices{rows};
  slices.shape.insert(slices.shape.end(), x.shape.begin() + shared + depth, x.shape.end());
  tabulated(slices.shape, x.type, [&](const Shape& index) {
    const auto rest = index.begin() + count(rows);
    const auto row = list.begin() + position_of(rows, {index.begin(), rest}) * depth;
    Shape source(index.begin(), index.begin() + shared);
    source.insert(source.end(), row, row + depth);
    source.insert(source.end(), rest, index.end());
    slices.positions.push_back(position_of(x.shape, source));
    return network::Operand();
  });
  return slices;
}

Array gather_nd(const Node& node, network::GraphBuilder& builder) {
  const Array& x = node.input(0);
  const Array& indices = node.input(1);
  const long long shared = node.integer("batch_dims", 0);
  const auto take = [&](const Array& known) {
    const Slices slices = slices_at(x, known, shared);
    return taken(x, slices.positions, slices.shape);
  };
  if (all_known(indices.elements) || indices.shape.at(indices.rank() - 1) != 1)
    return take(indices);
  const int axis = axis_of(shared, x.rank());
  Shape aligned(indices.shape.begin(), indices.shape.end() - 1);
  aligned.insert(aligned.end(), x.rank() - axis - 1, 1);
  return looked_up(builder, indices, x.shape[axis], take, aligned);
}

/// Input 0 with input 2 written to the slices, or joined to what stands there.
Array scattered(const Node& node, network::GraphBuilder& builder, const Slices& slices) {
  const std::map<std::string, Binary> joins{{"add", &network::GraphBuilder::add},
                                            {"mul", &network::GraphBuilder::multiply},
                                            {"max", larger},
                                            {"min", smaller}};
  const std::string reduction = node.choice("reduction", {"none", "add", "mul", "max", "min"});
  const Array& updates = node.input(2);
  if (updates.shape != slices.shape)
    throw GraphError("the shapes of its inputs do not fit");
  Array result = node.input(0);
  for (int k = 0; k < count(slices.positions); ++k) {
    network::Operand& target = result.elements[slices.positions[k]];
    if (reduction == "none")
      target = updates.elements[k];
    else
      target =
          combined(builder, joins.at(reduction), {{}, {target}}, {{}, {updates.elements[k]}}).elements[0];
  }
  return result;
}

Array scatter_elements(const Node& node, network::GraphBuilder& builder) {
  return scattered(node, builder,
                   {node.input(1).shape, element_positions(node.input(0), node.axis(0), node.input(1))});
}

Array scatter_nd(const Node& node, network::GraphBuilder& builder) {
  return scattered(node, builder, slices_at(node.input(0), node.input(1), 0));
}

Array one_hot(const Node& node, network::GraphBuilder& builder) {
  Array indices = elementwise({node.input(0)}, [&](const Lists& x) { return truncated(builder, x[0]); });
  const int axis = axis_of(node.integer("axis", -1), indices.rank() + 1);
  const double depth = std::trunc(known_values(node.input(1)).at(0));
  indices.shape.insert(indices.shape.begin() + axis, 1);
  Shape shape(indices.rank(), 1);
  shape[axis] = known_integers(scalar(depth))[0];
  const Array classes = tabulated(shape, ElementType::whole, [&](const Shape& index) {
    return network::constant_operand(static_cast<double>(index[axis]));
  });
  const Array from_start = combined(builder, equal, indices, classes);
  const Array from_end = combined(builder, equal, indices, scaled(builder, classes, 1, -depth));
  const Array& values = node.input(2);
  return chosen(builder, combined(builder, &network::GraphBuilder::add, from_start, from_end),
                {{}, {values.elements.at(1)}, values.type}, {{}, {values.elements[0]}});
}

Array non_zero(const Node& node) {
  const Array& x = node.input(0);
  const std::vector<double> values = known_values(x);
  const Shape strides = strides_of(x.shape);
  std::vector<int> positions;
  for (int k = 0; k < count(values); ++k)
    if (values[k] != 0)
      positions.push_back(k);
  return tabulated({x.rank(), count(positions)}, ElementType::whole, [&](const Shape& index) {
    const long long coordinate = positions[index[1]] / strides[index[0]] % x.shape[index[0]];
    return network::constant_operand(static_cast<double>(coordinate));
  });
}

} // namespace

Operators indexing_operators() {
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
