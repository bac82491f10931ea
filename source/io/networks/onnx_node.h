#pragma once

#include "io/networks/symbolic_array.h"

#include <map>
#include <optional>
#include <string>

namespace pinncheck::io {

/// A node of an ONNX graph, with its inputs traced.
struct Node {
  /// Null for an optional input that was left out.
  std::vector<const Array*> inputs;
  int outputs = 1;
  int opset = 0;
  /// Numbers and lists of numbers are arrays too.
  std::map<std::string, Array> attributes = {};
  std::map<std::string, std::string> texts = {};

  [[nodiscard]] bool has_input(int index) const;
  [[nodiscard]] const Array& input(int index) const;
  [[nodiscard]] double number(const std::string& name, double otherwise) const;
  [[nodiscard]] long long integer(const std::string& name, long long otherwise) const;
  [[nodiscard]] bool flag(const std::string& name, bool otherwise = false) const;
  /// A text that must be one of `choices`. The first is the default.
  [[nodiscard]] std::string choice(const std::string& name, const std::vector<std::string>& choices) const;
  /// The attribute "axis" of the first input, counted from the start.
  [[nodiscard]] int axis(long long otherwise) const;
  /// A list that older opsets give as an attribute, and newer ones as an input.
  [[nodiscard]] std::optional<Shape> integers(const std::string& name, int index = -1) const;
  [[nodiscard]] Shape required_integers(const std::string& name, int index) const;
};

/// A node with more inputs than its operator's, or with another attribute, is refused.
struct Operator {
  using Several = std::function<std::vector<Array>(const Node&, network::GraphBuilder&)>;
  using Single = std::function<Array(const Node&, network::GraphBuilder&)>;

  Operator(Several function, int inputs, std::vector<std::string> names = {});
  Operator(const Single& function, int inputs, std::vector<std::string> names = {});
  Operator(Array (*function)(const Node&), int inputs, std::vector<std::string> names = {});

  Several run;
  int most_inputs;
  std::vector<std::string> attributes;
};

constexpr int any_number = 1'000'000;

using Operators = std::map<std::string, Operator>;

Operators elementwise_operators();
Operators reduction_operators();
Operators linear_operators();
Operators layout_operators();
Operators indexing_operators();

/// atan(a / b) of two inputs, with derivatives that keep their digits where b is near zero.
Operator arctangent_of_quotient();

/// The type that ONNX's TensorProto.DataType numbers so. Refuses text, complex and quantised types.
ElementType element_type(long long data_type);

} // namespace pinncheck::io
