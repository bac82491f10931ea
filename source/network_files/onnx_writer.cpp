#include "network_files/onnx_writer.h"

#include "support/text.h"
#include <map>
#include <onnx/onnx_pb.h>

namespace pinncheck {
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

std::string add_step(onnx::GraphProto& graph, const Step& step, const std::vector<std::string>& names) {
  static const std::map<Function, std::string> functions{{Function::tanh, "Tanh"},
                                                         {Function::sigmoid, "Sigmoid"},
                                                         {Function::softplus, "Softplus"},
                                                         {Function::sin, "Sin"},
                                                         {Function::erf, "Erf"}};
  const std::string& source = names[step.sources[0]];
  if (step.kind == Step::Kind::apply)
    return add_node(graph, functions.at(step.function), {source});
  if (step.kind == Step::Kind::multiply)
    return add_node(graph, "Mul", {source, names[step.sources[1]]});
  const std::string bias = add_constant(graph, step.bias, {step.width});
  if (step.kind == Step::Kind::affine)
    return add_node(
        graph, "Add",
        {add_node(graph, "Mul", {source, add_constant(graph, step.weights, {step.width})}), bias});
  if (step.kind != Step::Kind::dense)
    throw std::logic_error("this step cannot be written as ONNX");
  std::string result = add_node(
      graph, "Gemm",
      {source, add_constant(graph, step.weights, {step.width, count(step.weights) / step.width}), bias});
  onnx::AttributeProto& transposes = *graph.mutable_node()->rbegin()->add_attribute();
  transposes.set_name("transB");
  transposes.set_type(onnx::AttributeProto::INT);
  transposes.set_i(1);
  return result;
}

} // namespace

std::string to_onnx(const Program& program) {
  onnx::ModelProto model;
  model.set_ir_version(7);
  model.set_producer_name("pinncheck");
  model.add_opset_import()->set_version(13);
  onnx::GraphProto& graph = *model.mutable_graph();
  graph.set_name("network");
  std::vector<std::string> names{"x"};
  for (int index = 1; index < count(program.steps); ++index)
    names.push_back(add_step(graph, program.steps[index], names));
  graph.mutable_node()->rbegin()->set_output(0, "out");
  describe(*graph.add_input(), "x", program.inputs());
  describe(*graph.add_output(), "out", program.outputs());
  return model.SerializeAsString();
}

} // namespace pinncheck
