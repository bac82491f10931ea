// The operators that work along axes: reductions, running sums, sorting and normalisations.

#include "io/networks/array_arithmetic.h"
#include "io/networks/onnx_node.h"
#include "support/containers.h"

namespace pinncheck::io {
namespace {

using Reduce = std::function<Array(network::GraphBuilder&, const Array&, const Shape&)>;

Array without_axes(Array x, const Shape& axes) {
  for (const long long axis : axes)
    x.shape[axis_of(axis, x.rank())] = -1;
  std::erase(x.shape, -1);
  return x;
}

Operator reduction(const Reduce& reduce) {
  const auto run = [reduce](const Node& node, network::GraphBuilder& builder) {
    const Array& x = node.input(0);
    Shape axes = node.integers("axes", 1).value_or(Shape{});
    if (axes.empty() && !node.flag("noop_with_empty_axes"))
      axes = axes_from(0, x.rank());
    const Array result = reduce(builder, x, axes);
    return node.flag("keepdims", true) ? result : without_axes(result, axes);
  };
  return {run, 2, {"axes", "keepdims", "noop_with_empty_axes"}};
}

Operator fold_of(const Binary& f) {
  return reduction([f](network::GraphBuilder& builder, const Array& x, const Shape& axes) {
    return folded(builder, f, x, axes);
  });
}

Array sum_of_sizes(network::GraphBuilder& builder, const Array& x, const Shape& axes) {
  return summed(builder, elementwise({x}, [&](const Lists& lists) { return magnitude(builder, lists[0]); }),
                axes);
}

Array sum_of_squares(network::GraphBuilder& builder, const Array& x, const Shape& axes) {
  return summed(builder, applied(builder, network::Function::power, x, 2), axes);
}

Array euclidean_length(network::GraphBuilder& builder, const Array& x, const Shape& axes) {
  return applied(builder, network::Function::power, sum_of_squares(builder, x, axes), 0.5);
}

Array log_of_sum(network::GraphBuilder& builder, const Array& x, const Shape& axes) {
  return applied(builder, network::Function::log, summed(builder, x, axes));
}

/// For a reduction whose result is not whole.
Reduce of_reals(const Reduce& reduce) {
  return [reduce](network::GraphBuilder& builder, const Array& x, const Shape& axes) {
    if (x.type != ElementType::real)
      throw GraphError("it is supported for floats alone");
    return reduce(builder, x, axes);
  };
}

/// The slices of thickness 1 along an axis. Each costs steps of its own, so their number is limited.
std::vector<Array> layers_of(const Array& x, int axis, int most) {
  if (x.elements.empty() || x.shape[axis] > most)
    throw GraphError("its axis is empty, or longer than the limit of " + std::to_string(most));
  std::vector<Array> layers;
  for (int k = 0; k < x.shape[axis]; ++k)
    layers.push_back(sliced(x, axis, k, k + 1));
  return layers;
}

Array stacked(const std::vector<Array>& layers, int axis) {
  std::vector<const Array*> parts;
  for (const Array& layer : layers)
    parts.push_back(&layer);
  return concatenated(parts, axis);
}

constexpr int longest_scan = 10'000;
/// Sorting takes n^2 / 2 comparisons.
constexpr int longest_sort = 128;

Operator running(const Binary& f, double neutral) {
  const auto run = [=](const Node& node, network::GraphBuilder& builder) {
    const Array& x = node.input(0);
    const int axis = axis_of(known_integers(node.input(1)).at(0), x.rank());
    std::vector<Array> layers = layers_of(x, axis, longest_scan);
    if (node.flag("reverse"))
      std::reverse(layers.begin(), layers.end());
    if (node.flag("exclusive")) {
      layers.insert(layers.begin(), broadcast(scalar(neutral, x.type), layers[0].shape));
      layers.pop_back();
    }
    for (int k = 1; k < count(layers); ++k)
      layers[k] = combined(builder, f, layers[k - 1], layers[k]);
    if (node.flag("reverse"))
      std::reverse(layers.begin(), layers.end());
    return stacked(layers, axis);
  };
  return {run, 2, {"exclusive", "reverse"}};
}

/// ArgMax or ArgMin: a later element wins if it `beats` the best so far or, on request, if it `matches` that.
Operator place_of_best(const Binary& beats, const Binary& matches) {
  const auto run = [=](const Node& node, network::GraphBuilder& builder) {
    const int axis = node.axis(0);
    const std::vector<Array> layers = layers_of(node.input(0), axis, longest_scan);
    Array best = layers[0];
    Array place = broadcast(scalar(0, ElementType::whole), best.shape);
    for (int k = 1; k < count(layers); ++k) {
      const Array wins = combined(builder, node.flag("select_last_index") ? matches : beats, layers[k], best);
      best = chosen(builder, wins, layers[k], best);
      place = chosen(builder, wins, scalar(k, ElementType::whole), place);
    }
    return node.flag("keepdims", true) ? place : without_axes(place, {axis});
  };
  return {run, 1, {"axis", "keepdims", "select_last_index"}};
}

/// By bubble sort, which keeps equal elements in their order. The result is sorted even if it need not be.
std::vector<Array> top_k(const Node& node, network::GraphBuilder& builder) {
  const int axis = node.axis(-1);
  const long long wanted = node.required_integers("k", 1).at(0);
  std::vector<Array> values = layers_of(node.input(0), axis, longest_sort);
  if (wanted < 1 || wanted > count(values))
    throw GraphError("its k is out of range");
  std::vector<Array> places;
  for (int k = 0; k < count(values); ++k)
    places.push_back(broadcast(scalar(k, ElementType::whole), values[0].shape));
  const bool is_falling = node.flag("largest", true);
  for (int done = 0; done < wanted; ++done)
    for (int k = count(values) - 1; k > done; --k) {
      const Array swaps = combined(builder, &network::GraphBuilder::subtract, values[is_falling ? k : k - 1],
                                   values[is_falling ? k - 1 : k]);
      for (std::vector<Array>* list : {&values, &places}) {
        Array earlier = chosen(builder, swaps, (*list)[k], (*list)[k - 1]);
        (*list)[k] = chosen(builder, swaps, (*list)[k - 1], (*list)[k]);
        (*list)[k - 1] = std::move(earlier);
      }
    }
  values.resize(wanted);
  places.resize(wanted);
  return {stacked(values, axis), stacked(places, axis)};
}

/// Before opset 13, a softmax spans all axes from its own on.
Shape softmax_axes(const Node& node) {
  return node.opset >= 13 ? Shape{node.axis(-1)} : axes_from(node.axis(1), node.input(0).rank());
}

Array plain_softmax(const Node& node, network::GraphBuilder& builder) {
  return softmax(builder, node.input(0), softmax_axes(node));
}

Array log_softmax(const Node& node, network::GraphBuilder& builder) {
  return combined(builder, &network::GraphBuilder::subtract, node.input(0),
                  log_sum_exp(builder, node.input(0), softmax_axes(node)));
}

Array global_average(const Node& node, network::GraphBuilder& builder) {
  return mean(builder, node.input(0), axes_from(2, node.input(0).rank()));
}

double epsilon_of(const Node& node) {
  return node.number("epsilon", 1e-5F);
}

/// A list with one number for each channel, shaped to meet axis 1 of `x`.
Array by_channel(const Array& list, const Array& x) {
  Shape shape(std::max(0, x.rank() - 1), 1);
  if (!shape.empty())
    shape[0] = x.shape[1];
  return reshaped(list, shape);
}

/// Scales and shifts each channel by inputs 1 and 2.
Array rescaled(const Node& node, network::GraphBuilder& builder, const Array& x) {
  const Array product = combined(builder, &network::GraphBuilder::multiply, x, by_channel(node.input(1), x));
  return combined(builder, &network::GraphBuilder::add, product, by_channel(node.input(2), x));
}

Array batch_normalization(const Node& node, network::GraphBuilder& builder) {
  // Before opset 14, the further outputs are the one sign of training.
  if (node.flag("training_mode") || node.outputs > 1)
    throw GraphError(
        "it is in training mode, where each point depends on the other points of the batch. Call "
        "model.eval() before the export");
  if (!node.flag("spatial", true))
    throw GraphError("spatial = 0 is not supported");
  const Array& x = node.input(0);
  const Array centred = combined(builder, &network::GraphBuilder::subtract, x, by_channel(node.input(3), x));
  const Array variance = scaled(builder, by_channel(node.input(4), x), 1, epsilon_of(node));
  return rescaled(node, builder,
                  combined(builder, &network::GraphBuilder::multiply, centred,
                           applied(builder, network::Function::power, variance, -0.5)));
}

Array instance_normalization(const Node& node, network::GraphBuilder& builder) {
  const Array& x = node.input(0);
  return rescaled(node, builder, standardised(builder, x, axes_from(2, x.rank()), epsilon_of(node)).values);
}

Array group_normalization(const Node& node, network::GraphBuilder& builder) {
  const Array& x = node.input(0);
  const long long groups = node.integer("num_groups", 0);
  if (groups < 1 || x.shape.at(1) % groups != 0)
    throw GraphError("its groups do not divide the channels");
  const Array grouped = reshaped(x, {x.shape[0], groups, size_between(x.shape, 1, x.rank()) / groups});
  const Array values = standardised(builder, grouped, {2}, epsilon_of(node)).values;
  // Before opset 21, the scale and the shift have one number for each group.
  if (count(node.input(1).elements) == groups)
    return reshaped(rescaled(node, builder, values), x.shape);
  return rescaled(node, builder, reshaped(values, x.shape));
}

std::vector<Array> layer_normalization(const Node& node, network::GraphBuilder& builder) {
  const Array& x = node.input(0);
  const Standardised parts = standardised(builder, x, axes_from(node.axis(-1), x.rank()), epsilon_of(node));
  Array result = combined(builder, &network::GraphBuilder::multiply, parts.values, node.input(1));
  if (node.has_input(2))
    result = combined(builder, &network::GraphBuilder::add, result, node.input(2));
  return {result, parts.mean, parts.scale};
}

Array rms_normalization(const Node& node, network::GraphBuilder& builder) {
  const Array& x = node.input(0);
  const Array square =
      mean(builder, applied(builder, network::Function::power, x, 2), axes_from(node.axis(-1), x.rank()));
  const Array scale =
      applied(builder, network::Function::power, scaled(builder, square, 1, epsilon_of(node)), -0.5);
  return combined(builder, &network::GraphBuilder::multiply,
                  combined(builder, &network::GraphBuilder::multiply, x, scale), node.input(1));
}

/// A vector of length zero stays as it is.
Array lp_normalization(const Node& node, network::GraphBuilder& builder) {
  const long long p = node.integer("p", 2);
  if (p != 1 && p != 2)
    throw GraphError("its p must be 1 or 2");
  const Array& x = node.input(0);
  const Array length = (p == 1 ? sum_of_sizes : euclidean_length)(builder, x, {node.axis(-1)});
  return chosen(builder, length, combined(builder, &network::GraphBuilder::divide, x, length), x);
}

} // namespace

Operators reduction_operators() {
  // stash_type is a precision to work in, and momentum concerns training alone.
  return {
      {"ArgMax", place_of_best(greater, at_least)},
      {"ArgMin", place_of_best(less, at_most)},
      {"BatchNormalization", {batch_normalization, 5, {"epsilon", "momentum", "spatial", "training_mode"}}},
      {"CumProd", running(&network::GraphBuilder::multiply, 1)},
      {"CumSum", running(&network::GraphBuilder::add, 0)},
      {"GlobalAveragePool", {global_average, 1}},
      {"GroupNormalization", {group_normalization, 3, {"epsilon", "num_groups", "stash_type"}}},
      {"InstanceNormalization", {instance_normalization, 3, {"epsilon"}}},
      {"LayerNormalization", {layer_normalization, 3, {"axis", "epsilon", "stash_type"}}},
      {"LogSoftmax", {log_softmax, 1, {"axis"}}},
      {"LpNormalization", {lp_normalization, 1, {"axis", "p"}}},
      {"RMSNormalization", {rms_normalization, 2, {"axis", "epsilon", "stash_type"}}},
      {"ReduceL1", reduction(sum_of_sizes)},
      {"ReduceL2", reduction(of_reals(euclidean_length))},
      {"ReduceLogSum", reduction(of_reals(log_of_sum))},
      {"ReduceLogSumExp", reduction(of_reals(log_sum_exp))},
      {"ReduceMax", fold_of(larger)},
      {"ReduceMean", reduction(mean)},
      {"ReduceMin", fold_of(smaller)},
      {"ReduceProd", fold_of(&network::GraphBuilder::multiply)},
      {"ReduceSum", reduction(summed)},
      {"ReduceSumSquare", reduction(sum_of_squares)},
      {"Softmax", {plain_softmax, 1, {"axis"}}},
      {"TopK", {top_k, 2, {"axis", "k", "largest", "sorted"}}},
  };
}

} // namespace pinncheck::io
