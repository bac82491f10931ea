#include "io/networks/onnx_tracer.h"

#include "io/networks/onnx_atan2.h"
#include "support/containers.h"
#include "support/limits.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::io {
namespace {

// Limits on one trace, with functions inlined and loops unrolled. They are far above real use, and stop a
// damaged file from running for ever, or from overflowing the stack with a function that calls itself.

/// Of all tensors together. It leaves room for several copies of the largest network, such as transposed
/// ones.
constexpr long long max_elements = 10 * limits::parameters;
constexpr int max_nodes = 1'000'000;
constexpr int max_depth = 64;

/// Counts the uses of each name, those within branches and loops too.
void count_readers(const OnnxNodeProtos& nodes, std::map<std::string, int>& n_readers) {
  for (const onnx::NodeProto& node : nodes) {
    for (const std::string& name : node.input())
      ++n_readers[name];
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      count_readers(attribute.g().node(), n_readers);
      for (const onnx::ValueInfoProto& output : attribute.g().output())
        ++n_readers[output.name()];
    }
  }
}

/// An empty name leaves out an optional output. But the number of its outputs tells a Split into how many
/// parts.
int n_used_outputs(const onnx::NodeProto& node) {
  int n_outputs = node.output_size();
  if (node.op_type() != "Split")
    while (n_outputs > 1 && node.output(n_outputs - 1).empty())
      --n_outputs;
  return n_outputs;
}

} // namespace

const SymbolicArray& OnnxTracer::Value::array() const {
  if (is_sequence || items.empty())
    throw GraphError("a tensor is missing, or a sequence stands in its place");
  return items[0]->array;
}

const OnnxTracer::Value& OnnxTracer::Scope::find(const std::string& name) const {
  if (values.contains(name))
    return values.at(name);
  if (outer == nullptr)
    throw GraphError(fmt::format("nothing computes '{}'. Export it again", name));
  return outer->find(name);
}

OnnxTracer::OnnxTracer(const onnx::ModelProto& model, OnnxTensorReader& tensors, GraphBuilder& builder)
    : model_(model), tensors_(tensors), builder_(builder) {
  for (const onnx::FunctionProto& function : model.functions())
    functions_[{function.domain(), function.name()}][overload_of(function)] = &function;
}

SymbolicArrays OnnxTracer::trace(const std::map<std::string, TracedArray>& inputs) {
  Scope scope{.opset = standard_opset(model_.opset_import(), oldest_opset)};
  for (const auto& [name, input] : inputs)
    scope.values[name] = make_tensor(input);
  SymbolicArrays outputs;
  for (const Value& output : run_graph(model_.graph(), std::move(scope)))
    outputs.push_back(output.array());
  return outputs;
}

OnnxTracer::Value OnnxTracer::make_tensor(TracedArray traced) {
  n_elements_ += count(traced.array.elements);
  if (n_elements_ > max_elements)
    throw GraphError("the graph is too large. If it has a fixed batch, export it with a batch of one point");
  return {.items = {std::make_shared<const TracedArray>(std::move(traced))}};
}

void OnnxTracer::count_node() {
  ++n_nodes_;
  if (n_nodes_ > max_nodes)
    throw GraphError(fmt::format("the graph unrolls to more than the limit of {} nodes", max_nodes));
}

OnnxTracer::Values OnnxTracer::run_graph(const onnx::GraphProto& graph, Scope scope) {
  // The initializers are the stored tensors: mostly the weights.
  for (const onnx::TensorProto& tensor : graph.initializer())
    scope.values.try_emplace(tensor.name(), make_tensor({tensors_.read(tensor)}));
  std::vector<std::string> outputs;
  for (const onnx::ValueInfoProto& output : graph.output())
    outputs.push_back(output.name());
  return run_nodes(graph.node(), outputs, scope);
}

// ONNX lists each node after those that compute its inputs.
OnnxTracer::Values OnnxTracer::run_nodes(const OnnxNodeProtos& nodes, const std::vector<std::string>& outputs,
                                         Scope& scope) {
  count_node(); // So that a loop with an empty body ends too.
  if (scope.depth > max_depth)
    throw GraphError("functions, branches or loops are nested beyond the limit");
  // A value is freed after its last reader.
  std::map<std::string, int> readers_left;
  count_readers(nodes, readers_left);
  for (const std::string& name : outputs)
    ++readers_left[name];
  for (const onnx::NodeProto& node : nodes) {
    const Values results = run_named_node(node, scope);
    for (const std::string& name : node.input()) {
      --readers_left[name];
      if (readers_left[name] == 0)
        scope.values.erase(name);
    }
    for (int k = 0; k < std::min(node.output_size(), count(results)); ++k)
      scope.values[node.output(k)] = results[k];
  }
  Values results;
  for (const std::string& name : outputs)
    results.push_back(scope.find(name));
  return results;
}

OnnxTracer::Values OnnxTracer::run_named_node(const onnx::NodeProto& node, const Scope& scope) {
  const auto description = [&] { return fmt::format("node '{}' ({})", node.name(), node.op_type()); };
  try {
    Values results = run_node(node, scope);
    for (const Value& result : results)
      if (!mixing_node_ && !result.items.empty() &&
          contains(result.items[0]->array.elements, mixed_placeholder))
        mixing_node_ = description();
    return results;
  } catch (const OnnxNodeError&) {
    throw; // It names a node within this one.
  } catch (const GraphError& error) {
    throw OnnxNodeError(description() + ": " + error.what());
  } catch (const std::out_of_range&) {
    // The operators read with at() whatever a well-formed node must have.
    throw OnnxNodeError(description() + " is malformed. Export it again");
  }
}

OnnxTracer::Values OnnxTracer::run_node(const onnx::NodeProto& node, const Scope& scope) {
  count_node();
  Values inputs;
  for (const std::string& name : node.input())
    inputs.push_back(name.empty() ? Value() : scope.find(name));
  Attributes attributes;
  for (const onnx::AttributeProto& attribute : node.attribute())
    if (attribute.ref_attr_name().empty())
      attributes[attribute.name()] = &attribute;
    else if (scope.call_attributes.contains(attribute.ref_attr_name()))
      attributes[attribute.name()] = scope.call_attributes.at(attribute.ref_attr_name());

  const std::string& name = node.op_type();
  const auto overloads = functions_.find({node.domain(), name});
  if (overloads != functions_.end())
    return run_function(*overloads->second.at(overload_of(node)), inputs, attributes, scope);
  if (node.domain() == atan_of_quotient_domain)
    return apply(name, atan_of_quotient_operator(), {}, inputs);
  const bool is_control_flow = control_flow_operators().contains(name);
  if (!is_standard_domain(node.domain()) || !(is_control_flow || onnx_operators().contains(name)))
    refuse_operator(node);
  const std::vector<std::string>& known_attributes =
      is_control_flow ? control_flow_operators().at(name) : onnx_operators().at(name).attribute_names;
  for (const auto& [attribute_name, attribute] : attributes)
    if (!contains(known_attributes, attribute_name))
      throw GraphError(fmt::format("its attribute '{}' is not supported", attribute_name));
  if (is_control_flow)
    return run_control_flow(name, inputs, attributes, scope);
  return run_table_operator(node, inputs, attributes, scope.opset);
}

OnnxTracer::Values OnnxTracer::run_table_operator(const onnx::NodeProto& node, const Values& inputs,
                                                  const Attributes& attributes, int opset) {
  const std::string& name = node.op_type();
  const OnnxOperator& op = onnx_operators().at(name);
  if (count(inputs) > op.max_inputs)
    throw GraphError(
        fmt::format("it has {}, and takes {} at most", counted(count(inputs), "input"), op.max_inputs));
  OnnxNode traced{.n_outputs = n_used_outputs(node), .opset = opset};
  for (const auto& [attribute_name, attribute] : attributes)
    if (attribute->has_s() || attribute->type() == onnx::AttributeProto::STRING)
      traced.text_attributes[attribute_name] = attribute->s();
    else
      traced.attributes[attribute_name] = tensors_.read(*attribute);
  // The tables know tensors alone, but these three may take or give a sequence.
  if (name == "Identity")
    return {inputs.at(0)};
  if (name == "ConcatFromSequence")
    return apply(name, op, traced, inputs.at(0).tensors());
  if (name == "SplitToSequence")
    return {make_sequence(apply(name, op, traced, inputs))};
  return apply(name, op, traced, inputs);
}

OnnxTracer::Values OnnxTracer::apply(const std::string& name, const OnnxOperator& op, OnnxNode node,
                                     const Values& inputs) {
  std::vector<BatchAxis> input_axes;
  for (const Value& input : inputs) {
    node.inputs.push_back(input.is_absent() ? nullptr : &input.array());
    input_axes.push_back(input.is_absent() ? BatchAxis() : input.items[0]->batch);
  }
  SymbolicArrays arrays = op.run(node, builder_);
  const std::vector<BatchAxis> axes = follow_batch_axis(name, op, node, input_axes, arrays);
  Values results;
  for (int k = 0; k < count(arrays); ++k)
    results.push_back(make_tensor({std::move(arrays[k]), axes[k]}));
  return results;
}

} // namespace pinncheck::io
