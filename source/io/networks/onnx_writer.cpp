// Each function here that adds a node or a constant to the model returns the name of its result.

#include "io/networks/onnx_writer.h"

#include "support/assertions.h"
#include "support/containers.h"

#include <onnx/onnx_pb.h>

namespace pinncheck::io {
namespace {

using network::Function;
using Kind = network::Step::Kind;

/// The versions of ONNX 1.8: old enough for most runtimes, and new enough for the forms of the operators
/// below.
constexpr int opset = 13;
constexpr int file_format_version = 7;

/// Declares an input or an output of the shape [points, width].
void declare(onnx::ValueInfoProto& value, const std::string& name, int width) {
  value.set_name(name);
  auto& tensor = *value.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(onnx::TensorProto::DOUBLE);
  tensor.mutable_shape()->add_dim()->set_dim_param("points");
  tensor.mutable_shape()->add_dim()->set_dim_value(width);
}

onnx::TensorProto& new_tensor(onnx::GraphProto& graph, onnx::TensorProto::DataType type,
                              const std::vector<int>& shape) {
  onnx::TensorProto& tensor = *graph.add_initializer();
  tensor.set_name("constant" + std::to_string(graph.initializer_size()));
  tensor.set_data_type(type);
  tensor.mutable_dims()->Add(shape.begin(), shape.end());
  return tensor;
}

std::string add_reals(onnx::GraphProto& graph, const std::vector<double>& values,
                      const std::vector<int>& shape) {
  onnx::TensorProto& tensor = new_tensor(graph, onnx::TensorProto::DOUBLE, shape);
  tensor.mutable_double_data()->Add(values.begin(), values.end());
  return tensor.name();
}

std::string add_integers(onnx::GraphProto& graph, const std::vector<int>& values) {
  onnx::TensorProto& tensor = new_tensor(graph, onnx::TensorProto::INT64, {count(values)});
  tensor.mutable_int64_data()->Add(values.begin(), values.end());
  return tensor.name();
}

/// An attribute of one integer. As `INTS`, it is a list of that one.
struct IntegerAttribute {
  std::string name;
  int value = 0;
  onnx::AttributeProto::AttributeType type = onnx::AttributeProto::INT;
};

std::string add_node(onnx::GraphProto& graph, const std::string& name, const std::vector<std::string>& inputs,
                     const std::vector<IntegerAttribute>& attributes = {}) {
  onnx::NodeProto& node = *graph.add_node();
  node.set_op_type(name);
  node.mutable_input()->Add(inputs.begin(), inputs.end());
  node.add_output("value" + std::to_string(graph.node_size()));
  for (const IntegerAttribute& given : attributes) {
    onnx::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(given.name);
    attribute.set_type(given.type);
    if (given.type == onnx::AttributeProto::INTS)
      attribute.add_ints(given.value);
    else
      attribute.set_i(given.value);
  }
  return node.output(0);
}

/// ONNX Runtime has Erf for float32 alone. Our own reader ignores the casts, and so keeps full precision.
std::string add_erf(onnx::GraphProto& graph, const std::string& x) {
  const std::string single = add_node(graph, "Cast", {x}, {{"to", onnx::TensorProto::FLOAT}});
  return add_node(graph, "Cast", {add_node(graph, "Erf", {single})}, {{"to", onnx::TensorProto::DOUBLE}});
}

/// As log(exp(0) + exp(x)), since not every ONNX Runtime has Softplus for float64. A third axis holds (0, x).
std::string add_softplus(onnx::GraphProto& graph, const std::string& x) {
  const std::string column = add_node(graph, "Unsqueeze", {x, add_integers(graph, {2})});
  const std::string zero_and_x = add_node(graph, "Pad", {column, add_integers(graph, {0, 0, 1, 0, 0, 0})});
  return add_node(graph, "ReduceLogSumExp", {zero_and_x},
                  {{"axes", 2, onnx::AttributeProto::INTS}, {"keepdims", 0}});
}

/// Max of one input changes nothing. Without it, ONNX Runtime fuses x * Sigmoid(x) into an operator that it
/// has for float32 alone.
std::string add_sigmoid(onnx::GraphProto& graph, const std::string& x) {
  return add_node(graph, "Max", {add_node(graph, "Sigmoid", {x})});
}

std::string add_function(onnx::GraphProto& graph, Function function, const std::string& x) {
  switch (function) {
  case Function::tanh: return add_node(graph, "Tanh", {x});
  case Function::sin: return add_node(graph, "Sin", {x});
  case Function::sigmoid: return add_sigmoid(graph, x);
  case Function::softplus: return add_softplus(graph, x);
  default: break;
  }
  PINNCHECK_ASSERT(function == Function::erf, "function {} cannot be written as ONNX",
                   static_cast<int>(function));
  return add_erf(graph, x);
}

/// `names` has the results of the earlier steps.
std::string add_step(onnx::GraphProto& graph, const network::Step& step,
                     const std::vector<std::string>& names) {
  PINNCHECK_ASSERT(contains(std::vector{Kind::dense, Kind::affine, Kind::multiply, Kind::apply}, step.kind),
                   "a step of kind {} cannot be written as ONNX", static_cast<int>(step.kind));
  const std::string& x = names[step.sources[0]];
  if (step.kind == Kind::apply)
    return add_function(graph, step.function, x);
  if (step.kind == Kind::multiply)
    return add_node(graph, "Mul", {x, names[step.sources[1]]});
  const std::string bias = add_reals(graph, step.bias, {step.width});
  if (step.kind == Kind::affine) {
    const std::string scales = add_reals(graph, step.weights, {step.width});
    return add_node(graph, "Add", {add_node(graph, "Mul", {x, scales}), bias});
  }
  const std::string matrix = add_reals(graph, step.weights, {step.width, count(step.weights) / step.width});
  return add_node(graph, "Gemm", {x, matrix, bias}, {{"transB", 1}});
}

} // namespace

std::string to_onnx(const network::Graph& graph) {
  PINNCHECK_ASSERT(graph.steps.size() > 1, "the graph has no step but its input");
  onnx::ModelProto model;
  model.set_ir_version(file_format_version);
  model.set_producer_name("pinncheck");
  model.add_opset_import()->set_version(opset);
  onnx::GraphProto& proto = *model.mutable_graph();
  proto.set_name("network");
  std::vector<std::string> names{"x"};
  for (int index = 1; index < count(graph.steps); ++index)
    names.push_back(add_step(proto, graph.steps[index], names));
  proto.mutable_node()->rbegin()->set_output(0, "out");
  declare(*proto.add_input(), "x", graph.inputs());
  declare(*proto.add_output(), "out", graph.outputs());
  return model.SerializeAsString();
}

} // namespace pinncheck::io
