#pragma once

#include "io/networks/batch_axis.h"
#include "io/networks/onnx_tensor.h"

#include <memory>

namespace pinncheck::io {

/// What is wrong with one node. The message names it.
class NodeError : public GraphError {
public:
  using GraphError::GraphError;
};

struct TracedArray {
  Array array;
  /// Followed only in a batch of one point.
  BatchAxis batch = {};
};

struct Trace {
  /// Those of the graph, in order.
  std::vector<Array> outputs;
  /// The first node that was seen to mix points, in words; empty if none was.
  std::string mixing_node;
};

/// Runs the model's graph on `inputs`, and writes what it computes to `builder`. Local functions are inlined,
/// and branches and loops unrolled: their conditions must not depend on the inputs.
Trace trace(const onnx::ModelProto& model, const std::map<std::string, TracedArray>& inputs,
            TensorReader& tensors, network::GraphBuilder& builder);

/// Exporters write atan2(y, x) as atan(y / x) and choices among its shifts by pi. The derivatives of y / x
/// overflow or cancel near x = 0, where the angle is smooth. This gives those nodes a form that does neither.
void steady_arctangents(onnx::ModelProto& model);

} // namespace pinncheck::io
