#include "io/networks/onnx_node.h"

#include "support/containers.h"
#include "support/text.h"

#include <array>

namespace pinncheck::io {

bool Node::has_input(int index) const {
  return index >= 0 && index < count(inputs) && inputs[index] != nullptr;
}

const Array& Node::input(int index) const {
  if (!has_input(index))
    throw GraphError("an input is missing");
  return *inputs[index];
}

double Node::number(const std::string& name, double otherwise) const {
  const auto found = attributes.find(name);
  return found == attributes.end() ? otherwise : known_values(found->second).at(0);
}

long long Node::integer(const std::string& name, long long otherwise) const {
  return integers(name).value_or(Shape{otherwise}).at(0);
}

std::optional<Shape> Node::integers(const std::string& name, int index) const {
  if (const auto found = attributes.find(name); found != attributes.end())
    return known_integers(found->second);
  return has_input(index) ? std::optional(known_integers(input(index))) : std::nullopt;
}

Shape Node::required_integers(const std::string& name, int index) const {
  const auto list = integers(name, index);
  if (!list)
    throw GraphError("it lacks its '" + name + "'");
  return *list;
}

bool Node::flag(const std::string& name, bool otherwise) const {
  return integer(name, otherwise ? 1 : 0) != 0;
}

std::string Node::choice(const std::string& name, const std::vector<std::string>& choices) const {
  const auto found = texts.find(name);
  if (found == texts.end())
    return choices.front();
  if (!contains(choices, found->second))
    throw GraphError(name + " = '" + found->second + "' is not supported, only " + joined(choices));
  return found->second;
}

int Node::axis(long long otherwise) const {
  return axis_of(integer("axis", otherwise), input(0).rank());
}

Operator::Operator(Several function, int inputs, std::vector<std::string> names)
    : run(std::move(function)), most_inputs(inputs), attributes(std::move(names)) {}

Operator::Operator(const Single& function, int inputs, std::vector<std::string> names)
    : Operator([function](const Node& node,
                          network::GraphBuilder& builder) { return std::vector{function(node, builder)}; },
               inputs, std::move(names)) {}

Operator::Operator(Array (*function)(const Node&), int inputs, std::vector<std::string> names)
    : Operator([function](const Node& node, network::GraphBuilder&) { return std::vector{function(node)}; },
               inputs, std::move(names)) {}

ElementType element_type(long long data_type) {
  constexpr std::array reals{1, 10, 11, 16};
  constexpr std::array wholes{2, 3, 4, 5, 6, 7, 12, 13};
  constexpr int boolean = 9;
  if (contains(reals, data_type))
    return ElementType::real;
  if (contains(wholes, data_type))
    return ElementType::whole;
  if (data_type != boolean)
    throw GraphError("type " + std::to_string(data_type) +
                     " is no plain number. Export as float32 or float64");
  return ElementType::truth;
}

} // namespace pinncheck::io
