#include "network_files/onnx_node.h"

#include "support/text.h"

namespace pinncheck {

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

} // namespace pinncheck
