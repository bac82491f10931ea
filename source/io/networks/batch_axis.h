// Finds where an ONNX model that is fixed to a batch of one point would mix the points of a larger batch.
//
// Such a model cannot be traced on two points, since its constants hold the length of the batch. So the axis
// that counts the points is followed from node to node: each node is run once more, as a trial, on inputs
// that have the placeholders of two points along that axis. Where a node cannot run so, the axis is guessed
// or lost, and the model gets the benefit of the doubt. This is a safeguard and no proof.

#pragma once

#include "io/networks/onnx_node.h"

namespace pinncheck::io {

/// How an array would hold the points of a batch.
struct BatchAxis {
  enum class Kind {
    /// A constant, or an array whose axis is lost.
    none,
    /// The points lie along `axis`, as its slowest index. A scalar has them along an axis that was squeezed.
    along,
    /// Taken from one point, as x[0] is. That is harmless until it meets the whole batch.
    one_point,
    /// Its elements would each depend on several points.
    mixed
  };
  Kind kind = Kind::none;
  int axis = 0;
  /// Whether another axis might be the true one, as after a reshape from [1, 8] to [1, 1, 8].
  bool is_guess = false;
};

/// The batch axis of each of the `results` that the operator `op`, called `name`, gave for `node`.
/// `input_axes` has one entry for each input. In a result that mixes points, all but the constants become
/// `mixed_placeholder`.
std::vector<BatchAxis> follow_batch_axis(const std::string& name, const OnnxOperator& op,
                                         const OnnxNode& node, const std::vector<BatchAxis>& input_axes,
                                         SymbolicArrays& results);

} // namespace pinncheck::io
