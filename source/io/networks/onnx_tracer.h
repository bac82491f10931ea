// Runs an ONNX model on symbolic arrays, node by node, and so writes what it computes to a GraphBuilder.
//
// Local functions are inlined, and branches and loops are unrolled, so their conditions must not depend on
// the input. onnx_tracer.cpp runs plain nodes; onnx_control_flow.cpp runs functions, branches, loops and
// sequences.

#pragma once

#include "io/networks/batch_axis.h"
#include "io/networks/onnx_proto.h"
#include "io/networks/onnx_tensor.h"

#include <memory>

namespace pinncheck::io {

/// What is wrong with one node, as opposed to the model as a whole. The message names the node.
class OnnxNodeError : public GraphError {
public:
  using GraphError::GraphError;
};

struct TracedArray {
  SymbolicArray array;
  /// Followed only in a batch of one point.
  BatchAxis batch = {};
};

/// Serves one trace. The model, the reader and the builder must outlive it.
class OnnxTracer {
public:
  OnnxTracer(const onnx::ModelProto& model, OnnxTensorReader& tensors, GraphBuilder& builder);

  /// The outputs of the model in order, for its inputs by name. Throws OnnxNodeError, or else GraphError.
  SymbolicArrays trace(const std::map<std::string, TracedArray>& inputs);

  /// The first node that was seen to mix points, in words.
  [[nodiscard]] const std::optional<std::string>& mixing_node() const { return mixing_node_; }

private:
  /// What a name in the model stands for: a tensor, which is one item; a sequence of tensors; or, with no
  /// item, an optional input that was left out. Copies share the items.
  struct Value {
    std::vector<std::shared_ptr<const TracedArray>> items = {};
    bool is_sequence = false;

    [[nodiscard]] bool is_absent() const { return items.empty() && !is_sequence; }
    /// Refuses anything but a tensor.
    [[nodiscard]] const SymbolicArray& array() const;
    /// Refuses anything but a sequence.
    [[nodiscard]] std::vector<Value> tensors() const;
  };
  using Values = std::vector<Value>;
  using Attributes = std::map<std::string, const onnx::AttributeProto*>;

  /// The names within the model's graph, a branch, a loop's body or a function.
  struct Scope {
    int opset = 0;
    int depth = 0;
    /// Within a function: the attributes of its call, to which its nodes may refer.
    Attributes call_attributes = {};
    /// A branch or a body also sees the names around it.
    const Scope* outer = nullptr;
    std::map<std::string, Value> values = {};

    [[nodiscard]] const Value& find(const std::string& name) const;
    /// An empty scope for a branch or a body in this one.
    [[nodiscard]] Scope inner() const { return {opset, depth + 1, call_attributes, this}; }
  };

  /// Each of these returns the outputs of what it runs. `scope` holds the inputs of a graph.
  Values run_graph(const onnx::GraphProto& graph, Scope scope);
  Values run_nodes(const OnnxNodeProtos& nodes, const std::vector<std::string>& outputs, Scope& scope);
  /// `run_node`, with the node's name added to any error.
  Values run_named_node(const onnx::NodeProto& node, const Scope& scope);
  Values run_node(const onnx::NodeProto& node, const Scope& scope);
  Values run_table_operator(const onnx::NodeProto& node, const Values& inputs, const Attributes& attributes,
                            int opset);
  /// Gives `node` its inputs, runs it, and follows the batch axis.
  Values apply(const std::string& name, const OnnxOperator& op, OnnxNode node, const Values& inputs);

  /// The operators that take graphs or sequences, with the names of their attributes.
  static const std::map<std::string, std::vector<std::string>>& control_flow_operators();
  Values run_control_flow(const std::string& name, const Values& inputs, const Attributes& attributes,
                          const Scope& scope);
  Values run_function(const onnx::FunctionProto& function, const Values& inputs, const Attributes& attributes,
                      const Scope& caller);
  Values run_loop(const onnx::GraphProto& body, const Values& inputs, const Scope& scope);
  Values run_sequence_map(const onnx::GraphProto& body, const Values& inputs, const Scope& scope);
  Value run_sequence_operator(const std::string& name, const Values& inputs);

  /// These count what a trace has used, and throw at a limit, so that no file takes unbounded memory or time.
  Value make_tensor(TracedArray traced);
  Value make_sequence(const Values& tensors);
  void count_node();

  const onnx::ModelProto& model_;
  OnnxTensorReader& tensors_;
  GraphBuilder& builder_;
  /// The model's local functions, by domain and name, and then by overload.
  std::map<std::pair<std::string, std::string>, std::map<std::string, const onnx::FunctionProto*>> functions_;
  /// The `default_attributes` of those that were called.
  std::map<const onnx::FunctionProto*, std::vector<onnx::AttributeProto>> defaults_;
  std::optional<std::string> mixing_node_;
  long long n_elements_ = 0;
  int n_nodes_ = 0;
};

} // namespace pinncheck::io
