// What the code of an ONNX operator sees of a node, and the tables of operators. No protobuf is needed here.
//
// An ONNX model is a list of *nodes*. Each applies an *operator*, such as Add, to named input tensors, with
// constant settings called *attributes*. The *opset* is the version of the operators' definitions. The
// operators follow those definitions, and comments add only what is particular to tracing them.
//
// To add an operator, give it a row in one of the tables, and list it in docs/networks.md.

#pragma once

#include "io/networks/array_arithmetic.h"

#include <limits>
#include <map>
#include <optional>
#include <string>

namespace pinncheck::io {

/// A node with its inputs traced. Its functions throw as those of symbolic_array.h do.
struct OnnxNode {
  /// Null for an optional input that was left out.
  std::vector<const SymbolicArray*> inputs = {};
  int n_outputs = 1;
  int opset = 0;
  /// The attributes that are numbers, lists or tensors; and those that are strings.
  std::map<std::string, SymbolicArray> attributes = {};
  std::map<std::string, std::string> text_attributes = {};

  [[nodiscard]] bool has_input(int index) const;
  [[nodiscard]] const SymbolicArray& input(int index) const;
  /// The first element of an input that must be constant.
  [[nodiscard]] double known_input(int index) const;

  /// An attribute, or `fallback` if the node has none of that name.
  [[nodiscard]] double number(const std::string& name, double fallback) const;
  [[nodiscard]] long long integer(const std::string& name, long long fallback) const;
  [[nodiscard]] bool flag(const std::string& name, bool fallback = false) const;
  /// A string attribute that must be one of `choices`. The first is the default.
  [[nodiscard]] std::string choice(const std::string& name, const std::vector<std::string>& choices) const;
  /// The attribute "axis", as an axis of the first input that counts from the start.
  [[nodiscard]] int axis(long long fallback) const;
  /// A list that is the attribute `name` or, where newer opsets have moved it there, the input `input_index`.
  [[nodiscard]] std::optional<IntegerList> integers(const std::string& name,
                                                    std::optional<int> input_index = std::nullopt) const;
  [[nodiscard]] IntegerList required_integers(const std::string& name, int input_index) const;
};

/// How to trace the nodes of one operator. A node with more inputs, or with an attribute that is not listed,
/// is refused: ignoring either could give another function than the file means.
struct OnnxOperator {
  using ManyOutputs = std::function<SymbolicArrays(const OnnxNode&, GraphBuilder&)>;
  using OneOutput = std::function<SymbolicArray(const OnnxNode&, GraphBuilder&)>;
  /// For an operator that computes nothing, and so needs no builder.
  using Rearrangement = SymbolicArray (*)(const OnnxNode&);
  static constexpr int any_number = std::numeric_limits<int>::max();

  OnnxOperator(ManyOutputs function, int n_inputs, std::vector<std::string> names = {});
  OnnxOperator(const OneOutput& function, int n_inputs, std::vector<std::string> names = {});
  OnnxOperator(Rearrangement function, int n_inputs, std::vector<std::string> names = {});

  ManyOutputs run;
  int max_inputs;
  std::vector<std::string> attribute_names;
};

/// By the operators' names. Each table stands in the file onnx_KIND.cpp.
using OnnxOperatorTable = std::map<std::string, OnnxOperator>;

OnnxOperatorTable elementwise_operators();
OnnxOperatorTable reduction_operators();
OnnxOperatorTable linear_operators();
OnnxOperatorTable layout_operators();
OnnxOperatorTable indexing_operators();
/// All of those in one.
const OnnxOperatorTable& onnx_operators();

/// A list with one number for each feature, in a shape that broadcasts along axis 1 of `x`, where
/// convolutions and normalisations keep their features.
SymbolicArray along_features(const SymbolicArray& list, const SymbolicArray& x);

/// The type for a value of ONNX's TensorProto.DataType. Refuses strings, complex numbers and quantised types.
/// It is defined in onnx_tensor.cpp, which has the table of types.
ArrayType array_type_of(long long data_type);

} // namespace pinncheck::io
