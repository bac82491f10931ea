#include "io/networks/batch_axis.h"

#include "support/containers.h"

namespace pinncheck::io {
namespace {

using Kind = BatchAxis::Kind;

/// Nothing stands for a result that mixes points.
using Verification = std::optional<BatchAxis>;

Array with_unknowns_as(Array x, const network::Operand& replacement) {
  for (network::Operand& pick : x.elements)
    if (!is_known(pick))
      pick = replacement;
  return x;
}

/// The array as it would be for two points. Without a batch axis it belongs to neither point.
Array for_two_points(Array x, const BatchAxis& batch) {
  if (batch.kind != Kind::along)
    return with_unknowns_as(std::move(x), network::constant_operand(0));
  if (x.shape.empty())
    x.shape = {1};
  const Array first = with_unknowns_as(x, of_point(0));
  const Array second = with_unknowns_as(x, of_point(1));
  return concatenated({&first, &second}, batch.axis);
}

/// The node's results for two points; none if it cannot run on them.
std::vector<Array> run_on_two_points(const Operator& op, Node node, const std::vector<BatchAxis>& inputs) {
  std::vector<Array> wide(inputs.size());
  // No step is written, as each element is a constant or foreign.
  network::GraphBuilder unused(1);
  try {
    for (int k = 0; k < count(inputs); ++k)
      if (node.has_input(k) && !all_known(node.input(k).elements)) {
        wide[k] = for_two_points(node.input(k), inputs[k]);
        node.inputs[k] = &wide[k];
      }
    return op.run(node, unused);
  } catch (const GraphError&) {
    return {};
  } catch (const std::out_of_range&) {
    return {};
  }
}

/// A reshape keeps the order of the elements, so as many of them lie before the batch axis as did.
BatchAxis after_reshape(const Node& node, const BatchAxis& batch, const Array& result) {
  const Array& source = node.input(0);
  if (source.shape == result.shape)
    return batch;
  if (result.shape.empty())
    return {Kind::along, 0, batch.is_guess};
  const int outer = size_between(source.shape, 0, batch.axis);
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (size_between(result.shape, 0, axis) != outer)
      continue;
    const bool has_rival = axis + 1 < result.rank() && result.shape[axis + 1] == 1;
    const bool is_open = node.required_integers("shape", 1)[axis] == -1;
    const bool is_sure = result.shape[axis] == 1 ? !has_rival : is_open;
    return {Kind::along, axis, batch.is_guess || !is_sure};
  }
  return {};
}

/// For a node whose constants hold the length of the batch: its result keeps the axis, if it can.
BatchAxis guessed(const Array& source, const BatchAxis& batch, const Array& result) {
  if (result.shape.empty() || source.shape.empty())
    return {};
  const bool is_in_place = batch.axis == 0 || result.rank() == source.rank();
  if (is_in_place && result.shape[batch.axis] == source.shape[batch.axis])
    return {Kind::along, batch.axis, true};
  return {};
}

/// Whether the node is x[0] or x[0:1]. JAX writes every slice with all its axes, the batch's among them.
bool takes_one_point(const std::string& name, const Node& node) {
  if (name == "Gather")
    return node.input(1).rank() == 0;
  return name == "Slice" && node.required_integers("starts", 1).size() == 1;
}

/// The axis along which `wide` is twice `result`; -1 if there is none.
int doubled_axis(const Array& result, const Array& wide) {
  const Shape shape = result.shape.empty() ? Shape{1} : result.shape;
  for (int axis = 0; axis < count(shape); ++axis) {
    Shape doubled = shape;
    doubled[axis] *= 2;
    if (doubled == wide.shape)
      return axis;
  }
  return -1;
}

/// Judges one result by the same result for two points. `source` is the input that has the axis `batch`.
Verification judged(const std::string& name, const Node& node, const Array& source, const BatchAxis& batch,
                    const Array& result, const Array& wide) {
  const bool is_own_axis = source.shape.empty() || source.shape[batch.axis] == 1;
  if (contains(wide.elements, of_several_points)) {
    // Pairs of points also come of a wrong guess, and so does a sum along an axis that holds more than the
    // points.
    const bool has_pairs = wide.elements.size() > 2 * result.elements.size();
    return batch.is_guess && (has_pairs || !is_own_axis) ? Verification(BatchAxis()) : std::nullopt;
  }
  if (const int axis = doubled_axis(result, wide); axis >= 0) {
    const long long half = wide.shape[axis] / 2;
    if (!contains(sliced(wide, axis, 0, half).elements, of_point(1)) &&
        !contains(sliced(wide, axis, half, 2 * half).elements, of_point(0)))
      return BatchAxis{Kind::along, axis, batch.is_guess};
    return half == 1 && !batch.is_guess ? std::nullopt : Verification(BatchAxis());
  }
  if (wide.shape == result.shape && is_own_axis && !batch.is_guess && takes_one_point(name, node))
    return BatchAxis{Kind::one_point};
  return guessed(source, batch, result);
}

} // namespace

std::vector<BatchAxis> follow_batch(const std::string& name, const Operator& op, const Node& node,
                                    const std::vector<BatchAxis>& inputs, std::vector<Array>& results) {
  int source = -1;
  bool is_guess = false;
  bool has_one_point = false;
  // Of its second input, CastLike reads the type alone.
  for (int k = name == "CastLike" ? 0 : count(inputs) - 1; k >= 0; --k) {
    source = inputs[k].kind == Kind::along ? k : source;
    is_guess = is_guess || inputs[k].is_guess;
    has_one_point = has_one_point || inputs[k].kind == Kind::one_point;
  }
  std::vector<BatchAxis> axes(results.size());
  const bool needs_trial = source >= 0 && !has_one_point && name != "Reshape";
  const std::vector<Array> wide = needs_trial ? run_on_two_points(op, node, inputs) : std::vector<Array>();
  for (int k = 0; k < count(results); ++k) {
    if (all_known(results[k].elements))
      continue;
    if (source < 0) {
      axes[k].kind = has_one_point ? Kind::one_point : Kind::none;
      continue;
    }
    const BatchAxis batch{Kind::along, inputs[source].axis, is_guess};
    Verification verdict;
    if (has_one_point)
      verdict = std::nullopt;
    else if (name == "Reshape")
      verdict = after_reshape(node, batch, results[k]);
    else if (name == "Squeeze" && results[k].shape.empty())
      verdict = BatchAxis{Kind::along, 0, is_guess};
    else if (wide.size() != results.size())
      verdict = guessed(node.input(source), batch, results[k]);
    else
      verdict = judged(name, node, node.input(source), batch, results[k], wide[k]);
    if (verdict)
      axes[k] = *verdict;
    else
      results[k] = with_unknowns_as(std::move(results[k]), of_several_points);
  }
  return axes;
}

} // namespace pinncheck::io
