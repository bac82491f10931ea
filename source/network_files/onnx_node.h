#pragma once

#include "network_files/symbolic_array.h"

#include <map>
#include <optional>
#include <string>

namespace pinncheck {

/// A node of an ONNX graph, with its inputs traced.
struct Node {
  /// Null for an optional input that was left out.
  std::vector<const Array*> inputs;
  int outputs = 1;
  /// Numbers and lists of numbers are arrays too.
  std::map<std::string, Array> attributes = {};
  std::map<std::string, std::string> texts = {};

  [[nodiscard]] bool has_input(int index) const;
  [[nodiscard]] const Array& input(int index) const;
  [[nodiscard]] double number(const std::string& name, double otherwise) const;
  [[nodiscard]] long long integer(const std::string& name, long long otherwise) const;
  /// A list that older opsets give as an attribute, and newer ones as an input.
  [[nodiscard]] std::optional<Shape> integers(const std::string& name, int index = -1) const;
};

using Operator = std::function<std::vector<Array>(const Node&, Builder&)>;
using Operators = std::map<std::string, Operator>;

/// The operators that compute, and those that only move elements.
Operators arithmetic_operators();
Operators layout_operators();

} // namespace pinncheck
