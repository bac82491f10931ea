#include "io/networks/onnx_node.h"

#include "support/containers.h"
#include "support/text.h"

namespace pinncheck::io {

bool OnnxNode::has_input(int index) const {
  return index < count(inputs) && inputs[index] != nullptr;
}

const SymbolicArray& OnnxNode::input(int index) const {
  if (!has_input(index))
    throw GraphError("an input is missing");
  return *inputs[index];
}

double OnnxNode::known_input(int index) const {
  return known_values(input(index)).at(0);
}

double OnnxNode::number(const std::string& name, double fallback) const {
  return attributes.contains(name) ? known_values(attributes.at(name)).at(0) : fallback;
}

long long OnnxNode::integer(const std::string& name, long long fallback) const {
  return integers(name).value_or(IntegerList{fallback}).at(0);
}

bool OnnxNode::flag(const std::string& name, bool fallback) const {
  return integer(name, fallback ? 1 : 0) != 0;
}

std::string OnnxNode::choice(const std::string& name, const std::vector<std::string>& choices) const {
  const auto found = text_attributes.find(name);
  if (found == text_attributes.end())
    return choices.front();
  if (!contains(choices, found->second))
    throw GraphError(name + " = '" + found->second + "' is not supported, only " + joined(choices));
  return found->second;
}

int OnnxNode::axis(long long fallback) const {
  return checked_axis(integer("axis", fallback), input(0).rank());
}

std::optional<IntegerList> OnnxNode::integers(const std::string& name, std::optional<int> input_index) const {
  if (attributes.contains(name))
    return known_integers(attributes.at(name));
  if (input_index && has_input(*input_index))
    return known_integers(input(*input_index));
  return std::nullopt;
}

IntegerList OnnxNode::required_integers(const std::string& name, int input_index) const {
  const std::optional<IntegerList> list = integers(name, input_index);
  if (!list)
    throw GraphError("it lacks its '" + name + "'");
  return *list;
}

OnnxOperator::OnnxOperator(ManyOutputs function, int n_inputs, std::vector<std::string> names)
    : run(std::move(function)), max_inputs(n_inputs), attribute_names(std::move(names)) {}

OnnxOperator::OnnxOperator(const OneOutput& function, int n_inputs, std::vector<std::string> names)
    : OnnxOperator(
          [=](const OnnxNode& node, GraphBuilder& builder) { return std::vector{function(node, builder)}; },
          n_inputs, std::move(names)) {}

OnnxOperator::OnnxOperator(Rearrangement function, int n_inputs, std::vector<std::string> names)
    : OnnxOperator([=](const OnnxNode& node, GraphBuilder&) { return function(node); }, n_inputs,
                   std::move(names)) {}

const OnnxOperatorTable& onnx_operators() {
  static const OnnxOperatorTable all = [] {
    OnnxOperatorTable table = elementwise_operators();
    for (const auto more : {reduction_operators, linear_operators, layout_operators, indexing_operators})
      table.merge(more());
    return table;
  }();
  return all;
}

SymbolicArray along_features(const SymbolicArray& list, const SymbolicArray& x) {
  ArrayShape shape(std::max(0, x.rank() - 1), 1);
  if (!shape.empty())
    shape[0] = x.shape[1];
  return reshaped(list, shape);
}

} // namespace pinncheck::io
