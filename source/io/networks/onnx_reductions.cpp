// The ONNX operators that work along axes: reductions, running sums, sorting and normalisations.

#include "io/networks/array_sums.h"
#include "io/networks/onnx_node.h"
#include "support/containers.h"

namespace pinncheck::io {
namespace {

// Reductions.

/// It leaves the axes with an extent of 1.
using Reduction = std::function<SymbolicArray(GraphBuilder&, const SymbolicArray&, const ArrayAxes&)>;

OnnxOperator reduction(const Reduction& reduce) {
  const auto run = [reduce](const OnnxNode& node, GraphBuilder& builder) {
    const SymbolicArray& x = node.input(0);
    ArrayAxes axes = node.integers("axes", 1).value_or(ArrayAxes{});
    if (axes.empty() && !node.flag("noop_with_empty_axes"))
      axes = axes_from(0, x.rank());
    const SymbolicArray result = reduce(builder, x, axes);
    return node.flag("keepdims", true) ? result : squeezed(result, axes);
  };
  return {run, 2, {"axes", "keepdims", "noop_with_empty_axes"}};
}

OnnxOperator reduction_by(const BinaryOperandFunction& f) {
  return reduction([f](GraphBuilder& builder, const SymbolicArray& x, const ArrayAxes& axes) {
    return folded(builder, f, x, axes);
  });
}

/// For a reduction that would have to round its result for integers.
OnnxOperator real_reduction(const Reduction& reduce) {
  return reduction([reduce](GraphBuilder& builder, const SymbolicArray& x, const ArrayAxes& axes) {
    if (x.type != ArrayType::real)
      throw GraphError("it is supported for floats alone");
    return reduce(builder, x, axes);
  });
}

SymbolicArray l1_norm(GraphBuilder& builder, const SymbolicArray& x, const ArrayAxes& axes) {
  return summed(builder, elementwise(builder, absolute, x), axes);
}

SymbolicArray sum_of_squares(GraphBuilder& builder, const SymbolicArray& x, const ArrayAxes& axes) {
  return summed(builder, power(builder, x, 2), axes);
}

SymbolicArray l2_norm(GraphBuilder& builder, const SymbolicArray& x, const ArrayAxes& axes) {
  return power(builder, sum_of_squares(builder, x, axes), 0.5);
}

SymbolicArray log_of_sum(GraphBuilder& builder, const SymbolicArray& x, const ArrayAxes& axes) {
  return applied(builder, network::Function::log, summed(builder, x, axes));
}

SymbolicArray global_average(const OnnxNode& node, GraphBuilder& builder) {
  return averaged(builder, node.input(0), axes_from(2, node.input(0).rank()));
}

// Operators that go along an axis one slice at a time. Each slice costs steps of the graph, and sorting n
// slices costs n^2 / 2 comparisons. These limits keep either to some ten thousand.
constexpr int max_scan_length = 10'000;
constexpr int max_sort_length = 128;

/// The slices of thickness 1.
SymbolicArrays slices_along(const SymbolicArray& x, int axis, int max_length) {
  if (x.elements.empty() || x.shape[axis] > max_length)
    throw GraphError("its axis is empty, or longer than the limit of " + std::to_string(max_length));
  SymbolicArrays slices;
  for (int k = 0; k < x.shape[axis]; ++k)
    slices.push_back(sliced(x, axis, k, k + 1));
  return slices;
}

/// CumSum or CumProd. An "exclusive" one leaves each element out of its own result, and so starts with
/// `neutral`.
OnnxOperator cumulative(const BinaryOperandFunction& f, double neutral) {
  const auto run = [=](const OnnxNode& node, GraphBuilder& builder) {
    const SymbolicArray& x = node.input(0);
    const int axis = checked_axis(known_integers(node.input(1)).at(0), x.rank());
    SymbolicArrays slices = slices_along(x, axis, max_scan_length);
    if (node.flag("reverse"))
      std::ranges::reverse(slices);
    if (node.flag("exclusive")) {
      slices.insert(slices.begin(), broadcast(scalar_array(neutral, x.type), slices[0].shape));
      slices.pop_back();
    }
    for (int k = 1; k < count(slices); ++k)
      slices[k] = elementwise(builder, f, slices[k - 1], slices[k]);
    if (node.flag("reverse"))
      std::ranges::reverse(slices);
    return concatenated(slices, axis);
  };
  return {run, 2, {"exclusive", "reverse"}};
}

/// ArgMax or ArgMin. Of equal elements the first counts, by the `strict` comparison, or on request the last.
OnnxOperator index_of_extremum(const BinaryOperandFunction& strict, const BinaryOperandFunction& or_equal) {
  const auto run = [=](const OnnxNode& node, GraphBuilder& builder) {
    const int axis = node.axis(0);
    const SymbolicArrays slices = slices_along(node.input(0), axis, max_scan_length);
    const BinaryOperandFunction& compare = node.flag("select_last_index") ? or_equal : strict;
    SymbolicArray extremum = slices[0];
    SymbolicArray index = broadcast(scalar_array(0, ArrayType::integer), extremum.shape);
    for (int k = 1; k < count(slices); ++k) {
      const SymbolicArray is_better = elementwise(builder, compare, slices[k], extremum);
      extremum = chosen(builder, is_better, slices[k], extremum);
      index = chosen(builder, is_better, scalar_array(k, ArrayType::integer), index);
    }
    return node.flag("keepdims", true) ? index : squeezed(index, {axis});
  };
  return {run, 1, {"axis", "keepdims", "select_last_index"}};
}

void swap_where_positive(GraphBuilder& builder, const SymbolicArray& test, SymbolicArray& a,
                         SymbolicArray& b) {
  SymbolicArray new_a = chosen(builder, test, b, a);
  b = chosen(builder, test, a, b);
  a = std::move(new_a);
}

/// By k passes of bubble sort, whose comparisons do not depend on the values, and which keeps equal elements
/// in their order. The result is sorted even if it need not be.
SymbolicArrays top_k(const OnnxNode& node, GraphBuilder& builder) {
  const int axis = node.axis(-1);
  const long long k = node.required_integers("k", 1).at(0);
  SymbolicArrays values = slices_along(node.input(0), axis, max_sort_length);
  if (k < 1 || k > count(values))
    throw GraphError("its k is out of range");
  SymbolicArrays indices;
  for (int i = 0; i < count(values); ++i)
    indices.push_back(broadcast(scalar_array(i, ArrayType::integer), values[0].shape));
  const bool is_descending = node.flag("largest", true);
  for (int n_sorted = 0; n_sorted < k; ++n_sorted)
    for (int i = count(values) - 1; i > n_sorted; --i) {
      const SymbolicArray out_of_order = is_descending ? subtract(builder, values[i], values[i - 1])
                                                       : subtract(builder, values[i - 1], values[i]);
      swap_where_positive(builder, out_of_order, values[i - 1], values[i]);
      swap_where_positive(builder, out_of_order, indices[i - 1], indices[i]);
    }
  values.resize(k);
  indices.resize(k);
  return {concatenated(values, axis), concatenated(indices, axis)};
}

// Normalisations. Most take their input as [batch, features, positions...]; ONNX calls the features channels.

/// In older opsets, a softmax spans all axes from the given one on.
ArrayAxes softmax_axes(const OnnxNode& node) {
  constexpr int first_opset_with_one_axis = 13;
  if (node.opset >= first_opset_with_one_axis)
    return {node.axis(-1)};
  return axes_from(node.axis(1), node.input(0).rank());
}

SymbolicArray plain_softmax(const OnnxNode& node, GraphBuilder& builder) {
  return softmax(builder, node.input(0), softmax_axes(node));
}

SymbolicArray log_softmax(const OnnxNode& node, GraphBuilder& builder) {
  return subtract(builder, node.input(0), log_sum_exp(builder, node.input(0), softmax_axes(node)));
}

/// What is added to a variance.
double epsilon_of(const OnnxNode& node) {
  constexpr float onnx_default = 1e-5F;
  return node.number("epsilon", onnx_default);
}

/// Scales each feature by input 1, and shifts it by input 2.
SymbolicArray rescaled(const OnnxNode& node, GraphBuilder& builder, const SymbolicArray& x) {
  const SymbolicArray product = multiply(builder, x, along_features(node.input(1), x));
  return add(builder, product, along_features(node.input(2), x));
}

/// By the mean and the variance that training has stored, as inputs 3 and 4.
SymbolicArray batch_normalization(const OnnxNode& node, GraphBuilder& builder) {
  // Before opset 14, the further outputs are the one sign of training.
  if (node.flag("training_mode") || node.n_outputs > 1)
    throw GraphError(
        "it is in training mode, where each point depends on the other points of the batch. Call "
        "model.eval() before the export");
  if (!node.flag("spatial", true))
    throw GraphError("spatial = 0 is not supported");
  const SymbolicArray& x = node.input(0);
  const SymbolicArray centred = subtract(builder, x, along_features(node.input(3), x));
  const SymbolicArray scale = inverse_deviation(builder, along_features(node.input(4), x), epsilon_of(node));
  return rescaled(node, builder, multiply(builder, centred, scale));
}

SymbolicArray instance_normalization(const OnnxNode& node, GraphBuilder& builder) {
  const SymbolicArray& x = node.input(0);
  return rescaled(node, builder, standardised(builder, x, axes_from(2, x.rank()), epsilon_of(node)).values);
}

SymbolicArray group_normalization(const OnnxNode& node, GraphBuilder& builder) {
  const SymbolicArray& x = node.input(0);
  const long long n_groups = node.integer("num_groups", 0);
  if (n_groups < 1 || x.shape.at(1) % n_groups != 0)
    throw GraphError("its groups do not divide the channels");
  const SymbolicArray grouped =
      reshaped(x, {x.shape[0], n_groups, n_elements(x.shape, 1, x.rank()) / n_groups});
  const SymbolicArray values = standardised(builder, grouped, {2}, epsilon_of(node)).values;
  // Before opset 21, the scale and the shift have one number for each group.
  if (count(node.input(1).elements) == n_groups)
    return reshaped(rescaled(node, builder, values), x.shape);
  return rescaled(node, builder, reshaped(values, x.shape));
}

SymbolicArrays layer_normalization(const OnnxNode& node, GraphBuilder& builder) {
  const SymbolicArray& x = node.input(0);
  const StandardisedArray standard =
      standardised(builder, x, axes_from(node.axis(-1), x.rank()), epsilon_of(node));
  SymbolicArray result = multiply(builder, standard.values, node.input(1));
  if (node.has_input(2))
    result = add(builder, result, node.input(2));
  return {result, standard.mean, standard.inverse_deviation};
}

SymbolicArray rms_normalization(const OnnxNode& node, GraphBuilder& builder) {
  const SymbolicArray& x = node.input(0);
  const SymbolicArray mean_square =
      averaged(builder, power(builder, x, 2), axes_from(node.axis(-1), x.rank()));
  const SymbolicArray scale = inverse_deviation(builder, mean_square, epsilon_of(node));
  return multiply(builder, multiply(builder, x, scale), node.input(1));
}

/// A vector of norm zero stays as it is.
SymbolicArray lp_normalization(const OnnxNode& node, GraphBuilder& builder) {
  const long long p = node.integer("p", 2);
  if (p != 1 && p != 2)
    throw GraphError("its p must be 1 or 2");
  const SymbolicArray& x = node.input(0);
  const ArrayAxes axes{node.axis(-1)};
  const SymbolicArray norm = p == 1 ? l1_norm(builder, x, axes) : l2_norm(builder, x, axes);
  return chosen(builder, norm, elementwise(builder, &GraphBuilder::divide, x, norm), x);
}

} // namespace

OnnxOperatorTable reduction_operators() {
  // stash_type is a precision to work in, and momentum concerns training alone.
  return {
      {"ArgMax", index_of_extremum(greater, greater_equal)},
      {"ArgMin", index_of_extremum(less, less_equal)},
      {"BatchNormalization", {batch_normalization, 5, {"epsilon", "momentum", "spatial", "training_mode"}}},
      {"CumProd", cumulative(&GraphBuilder::multiply, 1)},
      {"CumSum", cumulative(&GraphBuilder::add, 0)},
      {"GlobalAveragePool", {global_average, 1}},
      {"GroupNormalization", {group_normalization, 3, {"epsilon", "num_groups", "stash_type"}}},
      {"InstanceNormalization", {instance_normalization, 3, {"epsilon"}}},
      {"LayerNormalization", {layer_normalization, 3, {"axis", "epsilon", "stash_type"}}},
      {"LogSoftmax", {log_softmax, 1, {"axis"}}},
      {"LpNormalization", {lp_normalization, 1, {"axis", "p"}}},
      {"RMSNormalization", {rms_normalization, 2, {"axis", "epsilon", "stash_type"}}},
      {"ReduceL1", reduction(l1_norm)},
      {"ReduceL2", real_reduction(l2_norm)},
      {"ReduceLogSum", real_reduction(log_of_sum)},
      {"ReduceLogSumExp", real_reduction(log_sum_exp)},
      {"ReduceMax", reduction_by(maximum)},
      {"ReduceMean", reduction(averaged)},
      {"ReduceMin", reduction_by(minimum)},
      {"ReduceProd", reduction_by(&GraphBuilder::multiply)},
      {"ReduceSum", reduction(summed)},
      {"ReduceSumSquare", reduction(sum_of_squares)},
      {"Softmax", {plain_softmax, 1, {"axis"}}},
      {"TopK", {top_k, 2, {"axis", "k", "largest", "sorted"}}},
  };
}

} // namespace pinncheck::io
