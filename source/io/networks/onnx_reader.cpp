#include "io/networks/onnx_reader.h"

#include "io/networks/onnx_tracer.h"
#include "support/containers.h"
#include "support/errors.h"

#include <fmt/format.h>

#include <cmath>
#include <set>

namespace pinncheck::io {
namespace {

/// An input of one axis no longer than this is one point.
constexpr int longest_point = 16;

struct Input {
  std::string name;
  ElementType type = ElementType::real;
  Shape shape = {};
  long long points = 1;
  /// Whether its first axis counts the points.
  bool is_batch = false;
};

/// The inputs that are not stored tensors. A batch of open length gets `open_batch` points.
std::vector<Input> inputs_of(const onnx::GraphProto& graph, int open_batch) {
  std::set<std::string> stored;
  for (const onnx::TensorProto& tensor : graph.initializer())
    stored.insert(tensor.name());
  std::vector<Input> inputs;
  for (const onnx::ValueInfoProto& info : graph.input()) {
    if (stored.contains(info.name()))
      continue;
    const auto& type = info.type().tensor_type();
    if (!info.type().has_tensor_type())
      throw GraphError(fmt::format("input '{}' is no tensor. Export it again", info.name()));
    Input input{info.name(), element_type(type.elem_type())};
    for (const auto& extent : type.shape().dim())
      input.shape.push_back(extent.dim_value());
    if (!type.has_shape() || std::any_of(input.shape.begin() + (input.shape.empty() ? 0 : 1),
                                         input.shape.end(), [](long long extent) { return extent <= 0; }))
      throw GraphError(fmt::format(
          "input '{}' has no fixed width. Export it with only the first axis dynamic", info.name()));
    const bool is_open = !input.shape.empty() && input.shape[0] <= 0;
    if (is_open)
      input.shape[0] = open_batch;
    input.is_batch = is_open || input.shape.size() > 1 || size_of(input.shape) > longest_point;
    size_of(input.shape);
    if (input.is_batch)
      input.points = input.shape[0];
    inputs.push_back(input);
  }
  if (inputs.empty())
    throw GraphError("the graph has no input. Export it again");
  // Several inputs of one number each are the coordinates of a batch of one point.
  if (count(inputs) > 1 &&
      std::all_of(inputs.begin(), inputs.end(), [](const Input& input) { return input.shape == Shape{1}; }))
    for (Input& input : inputs)
      input.is_batch = true;
  return inputs;
}

int count_inputs(const std::vector<Input>& inputs) {
  long long total = 0;
  for (const Input& input : inputs)
    total += size_of(input.shape) / input.points;
  return size_of(Shape{total});
}

long long count_points(const std::vector<Input>& inputs) {
  long long points = 1;
  for (const Input& input : inputs)
    points = std::max(points, input.points);
  return points;
}

[[noreturn]] void refuse_mixing(const std::string& what) {
  throw GraphError(what + ". Export a network that treats each point of the batch alone");
}

/// What the graph computes for one `point` of the batch, from the inputs of that point.
network::Graph lower(const onnx::ModelProto& model, TensorReader& tensors, const std::vector<Input>& inputs,
                     long long point) {
  const long long points = count_points(inputs);
  network::GraphBuilder builder(count_inputs(inputs));
  const network::Operands coordinates = builder.input();
  auto next = coordinates.begin();
  std::map<std::string, TracedArray> arrays;
  for (const Input& input : inputs) {
    TracedArray traced{{input.shape}};
    const long long width = size_of(input.shape) / input.points;
    const long long own_row = std::min(point, input.points - 1);
    for (int row = 0; row < input.points; ++row)
      append(traced.array.elements, row == own_row ? network::Operands(next, next + width)
                                                   : network::Operands(width, of_point(row)));
    next += width;
    traced.array.type = input.type;
    if (points == 1 && input.is_batch)
      traced.batch.kind = BatchAxis::Kind::along;
    arrays[input.name] = std::move(traced);
  }
  const Trace traced = trace(model, arrays, tensors, builder);
  network::Operands outputs;
  for (int k = 0; k < count(traced.outputs); ++k) {
    const network::Operands& elements = traced.outputs[k].elements;
    const long long width = count(elements) / points;
    const network::Operands row(elements.begin() + point * width, elements.begin() + (point + 1) * width);
    if (count(elements) % points != 0 || row.empty() || std::any_of(row.begin(), row.end(), is_foreign))
      refuse_mixing(fmt::format("output '{}' at one point depends on the other points of the batch{}",
                                model.graph().output(k).name(),
                                traced.mixing_node.empty() ? ", or has no row for each point"
                                                           : ", from " + traced.mixing_node + " on"));
    append(outputs, row);
  }
  if (outputs.empty())
    throw GraphError("the graph has no output. Export it again");
  return builder.finish(outputs);
}

bool has_nan(const network::Graph& graph) {
  const auto is_nan = [](double x) { return std::isnan(x); };
  return std::any_of(graph.steps.begin(), graph.steps.end(), [&](const network::Step& step) {
    return std::any_of(step.weights.begin(), step.weights.end(), is_nan) ||
           std::any_of(step.bias.begin(), step.bias.end(), is_nan) ||
           std::any_of(step.operands.begin(), step.operands.end(),
                       [&](const network::Operand& pick) { return is_nan(pick.constant); });
  });
}

/// The first point of a batch must give the same program as the last point of a longer one. The first alone
/// would miss x - x[0], a running sum, and a division by the number of points.
network::Graph lower(const onnx::ModelProto& model, TensorReader& tensors) {
  const onnx::GraphProto& graph = model.graph();
  const std::vector<Input> inputs = inputs_of(graph, 2);
  if (count_points(inputs) == 1)
    return lower(model, tensors, inputs, 0);
  try {
    network::Graph first = lower(model, tensors, inputs, 0);
    const std::vector<Input> longer = inputs_of(graph, 3);
    if (first.steps != lower(model, tensors, longer, count_points(longer) - 1).steps && !has_nan(first))
      refuse_mixing("the output at a point depends on its place in the batch, or on the size of the batch");
    return first;
  } catch (const NodeError&) {
    // Some exporters declare an open batch and yet fix its length at one inside the graph.
    if (count_points(inputs_of(graph, 1)) > 1)
      throw;
  }
  return lower(model, tensors, inputs_of(graph, 1), 0);
}

} // namespace

network::Graph read_onnx(const std::string& bytes, const std::filesystem::path& path) {
  const google::protobuf::LogSilencer quiet;
  onnx::ModelProto model;
  try {
    if (!model.ParseFromString(bytes) || !model.has_graph() || model.opset_import().empty())
      throw GraphError("the file is truncated, or is not an ONNX model. Export or copy it again");
    steady_arctangents(model);
    TensorReader tensors(path.parent_path());
    return lower(model, tensors);
  } catch (const GraphError& error) {
    throw InputError(fmt::format("{}: {}.", path.string(), error.what()));
  }
}

} // namespace pinncheck::io
