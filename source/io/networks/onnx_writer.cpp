#include "io/networks/onnx_writer.h"

#include "support/containers.h"
#include <onnx/onnx_pb.h>

namespace pinncheck::io {
namespace {

void describe(onnx::ValueInfoProto& value, const std::string& name, int width) {
  value.set_name(name);
  auto& tensor = *value.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(onnx::TensorProto::DOUBLE);
  tensor.mutable_shape()->add_dim()->set_dim_param("points");
  tensor.mutable_shape()->add_dim()->set_dim_value(width);
}

/// Both return the name of what they add.
std::string add_constant(onnx::GraphProto& graph, const std::vector<double>& values,
                         const std::vector<int>& shape) {
  onnx::TensorProto& tensor = *graph.add_initializer();
  tensor.set_name("constant" + std::to_string(graph.initializer_size()));
  tensor.set_data_type(onnx::TensorProto::DOUBLE);
  tensor.mutable_dims()->Add(shape.begin(), shape.end());
  tensor.mutable_double_data()->Add(values.begin(), values.end());
  return tensor.name();
}

std::string add_node(onnx::GraphProto& graph, const std::string& operation,
                     const std::vector<std::string>& inputs) {
  onnx::NodeProto& node = *graph.add_node();
  node.set_op_type(operation);
  for (const std::string& input : inputs)
    node.add_input(input);
  node.add_output("value" + std::to_string(graph.node_size()));
  return node.output(0);
}

/// Adds an attribute to the last node.
void add_integer(onnx::GraphProto& graph, const std::string& name, int value, bool is_list = false) {
  onnx::AttributeProto& attribute = *graph.mutable_node()->rbegin()->add_attribute();
  attribute.set_name(name);
  attribute.set_type(is_list ? onnx::AttributeProto::INTS : onnx::AttributeProto::INT);
  if (is_list)
    attribute.add_ints(value);
  else
    attribute.set_i(value);
}

std::string add_integers(onnx::GraphProto& graph, const std::vector<int>& values) {
  onnx::TensorProto& tensor = *graph.add_initializer();
  tensor.set_name("constant" + std::to_string(graph.initializer_size()));
  tensor.set_data_type(onnx::TensorProto::INT64);
  tensor.add_dims(count(values));
  tensor.mutable_int64_data()->Add(values.begin(), values.end());
  return tensor.name();
}

std::string add_cast(onnx::GraphProto& graph, const std::string& source, int type) {
  std::string result = add_node(graph, "Cast", {source});
  add_integer(graph, "to", type);
  return result;
}

/// ONNX Runtime has Erf for float32 alone. pinncheck's reader never lowers the precision.
std::string add_erf(onnx::GraphProto& graph, const std::string& source) {
  const std::string single = add_cast(graph, source, onnx::TensorProto::FLOAT);
  return add_cast(graph, add_node(graph, "Erf", {single}), onnx::TensorProto::DOUBLE);
}

/// As log(exp(0) + exp(x)), since not every ONNX Runtime has Softplus for float64.
std::string add_softplus(onnx::GraphProto& graph, const std::string& source) {
  const std::string column = add_node(graph, "Unsqueeze", {source, add_integers(graph, {2})});
  const std::string pair = add_node(graph, "Pad", {column, add_integers(graph, {0, 0, 1, 0, 0, 0})});
  std::string result = add_node(graph, "ReduceLogSumExp", {pair});
  add_integer(graph, "axes", 2, true);
  add_integer(graph, "keepdims", 0);
  return result;
}

/// Max of one input changes nothing. Without it, ONNX Runtime fuses x * Sigmoid(x) into an operator that it
/// has for float32 alone.
std::string add_sigmoid(onnx::GraphProto& graph, const std::string& source) {
  return add_node(graph, "Max", {add_node(graph, "Sigmoid", {source})});
}

std::string add_function(onnx::GraphProto& graph, network::Function function, const std::string& source) {
  switch (function) {
  case network::Function::tanh: return add_node(graph, "Tanh", {source});
  case network::Function::sin: return add_node(graph, "Sin", {source});
  case network::Function::sigmoid: return add_sigmoid(graph, source);
  case network::Function::softplus: return add_softplus(graph, source);
  case network::Function::erf: return add_erf(graph, source);
  default: throw std::logic_error("this function cannot be written as ONNX");
  }
}

std::string add_step(onnx::GraphProto& graph, const network::Step& step,
                     const std::vector<std::string>& names) {
  const std::string& source = names[step.sources[0]];
  if (step.kind == network::Step::Kind::apply)
    return add_function(graph, step.function, source);
  if (step.kind == network::Step::Kind::multiply)
    return add_node(graph, "Mul", {source, names[step.sources[1]]});
  const std::string bias = add_constant(graph, step.bias, {step.width});
  if (step.kind == network::Step::Kind::affine)
    return add_node(
        graph, "Add",
        {add_node(graph, "Mul", {source, add_constant(graph, step.weights, {step.width})}), bias});
  if (step.kind != network::Step::Kind::dense)
    throw std::logic_error("this step cannot be written as ONNX");
  std::string result = add_node(
      graph, "Gemm",
      {source, add_constant(graph, step.weights, {step.width, count(step.weights) / step.width}), bias});
  add_integer(graph, "transB", 1);
  return result;
}

} // namespace

std::string to_onnx(const network::Graph& graph) {
  onnx::ModelProto model;
  model.set_ir_version(7);
  model.set_producer_name("pinncheck");
  model.add_opset_import()->set_version(13);
  onnx::GraphProto& proto = *model.mutable_graph();
  proto.set_name("network");
  std::vector<std::string> names{"x"};
  for (int index = 1; index < count(graph.steps); ++index)
    names.push_back(add_step(proto, graph.steps[index], names));
  proto.mutable_node()->rbegin()->set_output(0, "out");
  describe(*proto.add_input(), "x", graph.inputs());
  describe(*proto.add_output(), "out", graph.outputs());
  return model.SerializeAsString();
}

} // namespace pinncheck::io
