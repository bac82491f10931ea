#include "io/networks/onnx_atan2.h"

#include <numbers>
#include <set>

namespace pinncheck::io {
namespace {

bool is_plain_node(const onnx::NodeProto& node, std::string_view name, int n_inputs) {
  return is_standard_domain(node.domain()) && node.op_type() == name && node.input_size() == n_inputs &&
         node.output_size() == 1;
}

void rewrite_nodes(OnnxNodeProtos& nodes) {
  std::map<std::string, const onnx::NodeProto*> divisions_by_output;
  std::set<std::string> inputs_of_where;
  for (const onnx::NodeProto& node : nodes) {
    if (node.domain() == atan_of_quotient_domain)
      refuse_operator(node);
    if (is_plain_node(node, "Div", 2))
      divisions_by_output[node.output(0)] = &node;
    if (node.op_type() == "Where")
      inputs_of_where.insert(node.input().begin(), node.input().end());
  }
  for (onnx::NodeProto& node : nodes) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute())
      if (attribute.has_g())
        rewrite_nodes(*attribute.mutable_g()->mutable_node());
    // An Atan that no Where reads is no atan2. It is left alone, since the new form would give it a branch.
    if (is_plain_node(node, "Atan", 1) && divisions_by_output.contains(node.input(0)) &&
        inputs_of_where.contains(node.output(0))) {
      *node.mutable_input() = divisions_by_output.at(node.input(0))->input();
      node.set_domain(std::string(atan_of_quotient_domain));
    }
  }
}

/// Where |y| >= |x|, atan(y / x) = sign(y / x) pi / 2 - atan(x / y). A zero x counts as positive.
Operands atan_of_quotient(GraphBuilder& builder, const Operands& y, const Operands& x) {
  constexpr double right_angle = std::numbers::pi / 2;
  const Operands signed_by_x =
      builder.choose(builder.negate(x), filled_like(x, -right_angle), filled_like(x, right_angle));
  const Operands signed_by_both = builder.choose(y, signed_by_x, builder.negate(signed_by_x));
  const Operands steep =
      builder.subtract(signed_by_both, builder.apply(network::Function::atan, builder.divide(x, y)));
  const Operands shallow = builder.apply(network::Function::atan, builder.divide(y, x));
  const Operands absolute_x = absolute(builder, x);
  return builder.choose(builder.subtract(absolute_x, absolute(builder, y)), shallow, steep);
}

} // namespace

void rewrite_atan2(onnx::ModelProto& model) {
  rewrite_nodes(*model.mutable_graph()->mutable_node());
  for (onnx::FunctionProto& function : *model.mutable_functions())
    rewrite_nodes(*function.mutable_node());
}

OnnxOperator atan_of_quotient_operator() {
  const auto run = [](const OnnxNode& node, GraphBuilder& builder) {
    return elementwise(builder, atan_of_quotient, node.input(0), node.input(1));
  };
  return {run, 2};
}

} // namespace pinncheck::io
