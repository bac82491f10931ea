#include "io/networks/onnx_reader.h"

#include "io/networks/onnx_atan2.h"
#include "io/networks/onnx_tracer.h"
#include "support/containers.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <cmath>
#include <set>

namespace pinncheck::io {
namespace {

/// An input with one axis of a fixed length may be the coordinates of one point, or a batch of points in 1D.
/// Up to this length it is taken for one point: a convention, since networks have few inputs and batches many
/// points.
constexpr int max_point_length = 16;

struct ModelInput {
  std::string name;
  ArrayType type = ArrayType::real;
  ArrayShape shape = {};
  /// Whether its first axis counts the points.
  bool is_batch = false;

  [[nodiscard]] long long n_points() const { return is_batch ? shape[0] : 1; }
  [[nodiscard]] long long numbers_per_point() const { return n_elements(shape) / n_points(); }
};
using ModelInputs = std::vector<ModelInput>;

/// A first axis that is dynamic gets the length `batch_size`.
ModelInput declared_input(const onnx::ValueInfoProto& declaration, int batch_size) {
  if (!declaration.type().has_tensor_type())
    throw GraphError(fmt::format("input '{}' is no tensor. Export it again", declaration.name()));
  const auto& type = declaration.type().tensor_type();
  ModelInput input{.name = declaration.name(), .type = array_type_of(type.elem_type())};
  for (const auto& extent : type.shape().dim())
    input.shape.push_back(extent.dim_value());
  // A dynamic axis has a name in place of a value, which then reads as 0.
  const auto is_dynamic = [](long long extent) { return extent <= 0; };
  const bool has_dynamic_batch = !input.shape.empty() && is_dynamic(input.shape[0]);
  if (has_dynamic_batch)
    input.shape[0] = batch_size;
  if (!type.has_shape() || std::ranges::any_of(input.shape, is_dynamic))
    throw GraphError(
        fmt::format("input '{}' has no fixed width. Export it with only the first axis dynamic", input.name));
  const int size = n_elements(input.shape);
  input.is_batch = has_dynamic_batch || input.shape.size() > 1 || size > max_point_length;
  return input;
}

/// The inputs but for the stored tensors, which older exporters list among them.
ModelInputs inputs_of(const onnx::ModelProto& model, int batch_size) {
  std::set<std::string> stored;
  for (const onnx::TensorProto& tensor : model.graph().initializer())
    stored.insert(tensor.name());
  ModelInputs inputs;
  for (const onnx::ValueInfoProto& declaration : model.graph().input())
    if (!stored.contains(declaration.name()))
      inputs.push_back(declared_input(declaration, batch_size));
  if (inputs.empty())
    throw GraphError("the graph has no input. Export it again");
  // Several inputs of one number each are the coordinates of a batch of one point.
  if (count(inputs) > 1 && std::ranges::count(inputs, ArrayShape{1}, &ModelInput::shape) == count(inputs))
    for (ModelInput& input : inputs)
      input.is_batch = true;
  return inputs;
}

long long n_points_of(const ModelInputs& inputs) {
  return std::ranges::max_element(inputs, {}, &ModelInput::n_points)->n_points();
}

/// The model's input arrays: `coordinates` in the rows of `point`, and placeholders in the others. An input
/// with fewer rows, such as a parameter that all points share, has them in its last.
std::map<std::string, TracedArray> input_arrays(const ModelInputs& inputs, const Operands& coordinates,
                                                long long point) {
  const bool is_one_point = n_points_of(inputs) == 1;
  std::map<std::string, TracedArray> arrays;
  auto next = coordinates.begin();
  for (const ModelInput& input : inputs) {
    TracedArray traced{.array = {.shape = input.shape, .type = input.type}};
    const long long width = input.numbers_per_point();
    const long long traced_row = std::min(point, input.n_points() - 1);
    for (int row = 0; row < input.n_points(); ++row)
      append(traced.array.elements,
             row == traced_row ? Operands(next, next + width) : Operands(width, placeholder_for(row)));
    next += width;
    if (is_one_point && input.is_batch)
      traced.batch.kind = BatchAxis::Kind::along;
    arrays[input.name] = std::move(traced);
  }
  return arrays;
}

[[noreturn]] void refuse_mixing(const std::string& evidence) {
  throw GraphError(evidence + ". Export a network that treats each point of the batch alone");
}

/// What the model computes for one `point` of the batch, from the inputs of that point.
network::Graph trace_point(const onnx::ModelProto& model, OnnxTensorReader& tensors,
                           const ModelInputs& inputs, long long point) {
  long long n_inputs = 0;
  for (const ModelInput& input : inputs)
    n_inputs += input.numbers_per_point();
  GraphBuilder builder(n_elements({n_inputs}));
  OnnxTracer tracer(model, tensors, builder);
  const SymbolicArrays arrays = tracer.trace(input_arrays(inputs, builder.input(), point));

  const long long n_points = n_points_of(inputs);
  Operands outputs;
  for (int k = 0; k < count(arrays); ++k) {
    const Operands& elements = arrays[k].elements;
    const long long width = count(elements) / n_points;
    const Operands row(elements.begin() + point * width, elements.begin() + (point + 1) * width);
    if (count(elements) % n_points != 0 || row.empty() || std::ranges::any_of(row, is_placeholder)) {
      const std::optional<std::string>& node = tracer.mixing_node();
      refuse_mixing(fmt::format("output '{}' at one point depends on the other points of the batch, {}",
                                model.graph().output(k).name(),
                                node ? "from " + *node + " on" : "or has no row for each point"));
    }
    append(outputs, row);
  }
  if (outputs.empty())
    throw GraphError("the graph has no output. Export it again");
  return builder.finish(outputs);
}

bool has_nan(const network::Graph& graph) {
  const auto is_nan = [](double x) { return std::isnan(x); };
  return std::ranges::any_of(graph.steps, [&](const network::Step& step) {
    return is_nan(step.exponent) || std::ranges::any_of(step.weights, is_nan) ||
           std::ranges::any_of(step.bias, is_nan) ||
           std::ranges::any_of(step.operands, is_nan, &network::Operand::constant);
  });
}

/// The first point of a batch of two must give the same graph as the last point of a batch of three. The
/// first alone would miss x - x[0], a running sum, and a division by the number of points.
network::Graph trace_model(const onnx::ModelProto& model, OnnxTensorReader& tensors) {
  const ModelInputs two = inputs_of(model, 2);
  if (n_points_of(two) == 1)
    return trace_point(model, tensors, two, 0);
  try {
    network::Graph first = trace_point(model, tensors, two, 0);
    const ModelInputs three = inputs_of(model, 3);
    const network::Graph last = trace_point(model, tensors, three, n_points_of(three) - 1);
    // A graph with a NaN among its constants equals none, not even itself, so the comparison says nothing of
    // it.
    if (first.steps != last.steps && !has_nan(first))
      refuse_mixing("the output at a point depends on its place in the batch, or on the size of the batch");
    return first;
  } catch (const OnnxNodeError&) {
    // Some exporters declare a dynamic batch and yet fix its length at one inside the graph. Then some node
    // fails on two points. Any other error, such as mixing, must not lead to a second try.
    const ModelInputs one = inputs_of(model, 1);
    if (n_points_of(one) > 1)
      throw;
    return trace_point(model, tensors, one, 0);
  }
}

/// `source` names the model in errors.
network::Graph read_model(std::string_view bytes, const std::string& source, OnnxTensorReader tensors) {
  const google::protobuf::LogSilencer quiet;
  onnx::ModelProto model;
  try {
    if (std::ssize(bytes) > limits::file_bytes)
      throw GraphError(fmt::format("it is larger than the limit of {} bytes", limits::file_bytes));
    if (!model.ParseFromArray(bytes.data(), count(bytes)) || !model.has_graph() ||
        model.opset_import().empty())
      throw GraphError("the file is truncated, or is not an ONNX model. Export or copy it again");
    rewrite_atan2(model);
    network::Graph graph = trace_model(model, tensors);
    check_finite(graph);
    return graph;
  } catch (const GraphError& error) {
    throw InputError(fmt::format("{}: {}.", source, error.what()));
  }
}

} // namespace

network::Graph read_onnx(std::string_view bytes, const std::filesystem::path& path) {
  return read_model(bytes, path.string(), OnnxTensorReader(path.parent_path()));
}

network::Graph read_onnx(std::string_view bytes) {
  return read_model(bytes, "The ONNX model", OnnxTensorReader(std::nullopt));
}

} // namespace pinncheck::io
