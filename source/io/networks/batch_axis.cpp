#include "io/networks/batch_axis.h"

#include "support/containers.h"

namespace pinncheck::io {
namespace {

using Kind = BatchAxis::Kind;

constexpr BatchAxis lost{.kind = Kind::none};
constexpr BatchAxis mixed{.kind = Kind::mixed};

SymbolicArray with_variables_as(SymbolicArray x, const network::Operand& replacement) {
  for (network::Operand& element : x.elements)
    if (!element.is_constant())
      element = replacement;
  return x;
}

/// The array as it would be for two points. Without a batch axis it belongs to neither point.
SymbolicArray for_two_points(SymbolicArray x, const BatchAxis& batch) {
  if (batch.kind != Kind::along)
    return with_variables_as(std::move(x), network::constant_operand(0));
  if (x.shape.empty())
    x.shape = {1};
  return concatenated({with_variables_as(x, placeholder_for(0)), with_variables_as(x, placeholder_for(1))},
                      batch.axis);
}

/// The node's results for two points; none if it cannot run on them.
SymbolicArrays run_trial(const OnnxOperator& op, OnnxNode node, const std::vector<BatchAxis>& input_axes) {
  SymbolicArrays inputs(input_axes.size());
  // It gets no step, as each element is a constant or a placeholder.
  GraphBuilder unused(1);
  try {
    for (int k = 0; k < count(inputs); ++k)
      if (node.has_input(k) && !node.input(k).is_constant()) {
        inputs[k] = for_two_points(node.input(k), input_axes[k]);
        node.inputs[k] = &inputs[k];
      }
    return op.run(node, unused);
  } catch (const GraphError&) {
    return {};
  } catch (const std::out_of_range&) {
    return {};
  }
}

/// A reshape keeps the order of the elements, so the axes before the batch axis keep the product of their
/// extents.
BatchAxis after_reshape(const OnnxNode& node, const BatchAxis& batch, const SymbolicArray& result) {
  const SymbolicArray& source = node.input(0);
  if (source.shape == result.shape)
    return batch;
  if (result.shape.empty())
    return {.kind = Kind::along, .axis = 0, .is_guess = batch.is_guess};
  const int size_before = n_elements(source.shape, 0, batch.axis);
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (n_elements(result.shape, 0, axis) != size_before)
      continue;
    // An axis of extent 1 is surely the batch's unless the next could be too. A longer one is, if the model
    // left its extent open, as -1.
    const bool next_could_be = axis + 1 < result.rank() && result.shape[axis + 1] == 1;
    const bool is_open = node.required_integers("shape", 1)[axis] == -1;
    const bool is_sure = result.shape[axis] == 1 ? !next_could_be : is_open;
    return {.kind = Kind::along, .axis = axis, .is_guess = batch.is_guess || !is_sure};
  }
  return lost;
}

/// For a node whose constants hold the length of the batch: its result is taken to keep the axis, if it can.
BatchAxis guessed_axis(const SymbolicArray& source, const BatchAxis& batch, const SymbolicArray& result) {
  if (result.shape.empty() || source.shape.empty())
    return lost;
  const bool stays_in_place = batch.axis == 0 || result.rank() == source.rank();
  if (stays_in_place && result.shape[batch.axis] == source.shape[batch.axis])
    return {.kind = Kind::along, .axis = batch.axis, .is_guess = true};
  return lost;
}

/// Whether the node is written as x[0] or x[0:1] is. JAX writes every slice with all its axes, the batch's
/// among them, so a slice along several says nothing.
bool takes_one_index(const std::string& name, const OnnxNode& node) {
  if (name == "Gather")
    return node.input(1).rank() == 0;
  return name == "Slice" && node.required_integers("starts", 1).size() == 1;
}

/// The axis along which `trial` is twice as long as `result`, if they differ in nothing else.
std::optional<int> doubled_axis(const SymbolicArray& result, const SymbolicArray& trial) {
  const ArrayShape shape = result.shape.empty() ? ArrayShape{1} : result.shape;
  for (int axis = 0; axis < count(shape); ++axis) {
    ArrayShape doubled = shape;
    doubled[axis] *= 2;
    if (doubled == trial.shape)
      return axis;
  }
  return std::nullopt;
}

/// The axis of `result`, as the same result in the `trial` shows it. `source` is the input with the axis
/// `batch`.
BatchAxis axis_by_trial(const std::string& name, const OnnxNode& node, const SymbolicArray& source,
                        const BatchAxis& batch, const SymbolicArray& result, const SymbolicArray& trial) {
  const bool axis_holds_points_alone = source.shape.empty() || source.shape[batch.axis] == 1;
  if (contains(trial.elements, mixed_placeholder)) {
    // A wrong guess can look like mixing in two ways: as an outer product, with an element for each pair of
    // points, and as a sum along an axis that holds more than the points.
    const bool has_pairs = trial.elements.size() > 2 * result.elements.size();
    const bool may_be_wrong_guess = batch.is_guess && (has_pairs || !axis_holds_points_alone);
    return may_be_wrong_guess ? lost : mixed;
  }
  if (const std::optional<int> axis = doubled_axis(result, trial)) {
    const long long half = trial.shape[*axis] / 2;
    const bool keeps_order = !contains(sliced(trial, *axis, 0, half).elements, placeholder_for(1)) &&
                             !contains(sliced(trial, *axis, half, 2 * half).elements, placeholder_for(0));
    if (keeps_order)
      return {.kind = Kind::along, .axis = *axis, .is_guess = batch.is_guess};
    // With one place for each point, they were swapped. With more, they may just be interleaved.
    return half == 1 && !batch.is_guess ? mixed : lost;
  }
  if (trial.shape == result.shape && axis_holds_points_alone && !batch.is_guess &&
      takes_one_index(name, node))
    return {.kind = Kind::one_point};
  return guessed_axis(source, batch, result);
}

} // namespace

std::vector<BatchAxis> follow_batch_axis(const std::string& name, const OnnxOperator& op,
                                         const OnnxNode& node, const std::vector<BatchAxis>& input_axes,
                                         SymbolicArrays& results) {
  // The first input that has the batch along an axis.
  std::optional<int> source;
  bool is_guess = false;
  bool has_one_point = false;
  // Of its second input, CastLike reads the type alone.
  const int n_read = name == "CastLike" ? 1 : count(input_axes);
  for (int k = 0; k < n_read; ++k) {
    if (!source && input_axes[k].kind == Kind::along)
      source = k;
    is_guess = is_guess || input_axes[k].is_guess;
    has_one_point = has_one_point || input_axes[k].kind == Kind::one_point;
  }
  const bool needs_trial = source && !has_one_point && name != "Reshape";
  const SymbolicArrays trial = needs_trial ? run_trial(op, node, input_axes) : SymbolicArrays();

  const auto axis_of_result = [&](int k) -> BatchAxis {
    if (results[k].is_constant())
      return {};
    if (!source)
      return {.kind = has_one_point ? Kind::one_point : Kind::none};
    if (has_one_point)
      return mixed;
    const BatchAxis batch{.kind = Kind::along, .axis = input_axes[*source].axis, .is_guess = is_guess};
    if (name == "Reshape")
      return after_reshape(node, batch, results[k]);
    if (name == "Squeeze" && results[k].shape.empty())
      return {.kind = Kind::along, .axis = 0, .is_guess = is_guess};
    if (trial.size() != results.size())
      return guessed_axis(node.input(*source), batch, results[k]);
    return axis_by_trial(name, node, node.input(*source), batch, results[k], trial[k]);
  };
  std::vector<BatchAxis> axes;
  for (int k = 0; k < count(results); ++k) {
    axes.push_back(axis_of_result(k));
    if (axes.back().kind == Kind::mixed)
      results[k] = with_variables_as(std::move(results[k]), mixed_placeholder);
  }
  return axes;
}

} // namespace pinncheck::io
