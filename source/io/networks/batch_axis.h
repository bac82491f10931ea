#pragma once

#include "io/networks/onnx_node.h"

/// Finds where a graph that is fixed to a batch of one point would mix the points of a larger one.
///
/// Such a graph cannot be traced on two points, since its constants hold the length of the batch. So the axis
/// that counts the points is followed from node to node: each node is run once more, on inputs that have two
/// foreign points along that axis. Where a node cannot run so, the axis is guessed or lost, and the graph
/// gets the benefit of the doubt.
namespace pinncheck::io {

struct BatchAxis {
  enum class Kind {
    /// A constant, or an array whose axis is lost.
    none,
    /// The points lie along `axis`, as its slowest index. A scalar has them along an axis that was squeezed.
    along,
    /// Taken from one point, as x[0] is. That is harmless until it meets the whole batch.
    one_point
  };
  Kind kind = Kind::none;
  int axis = 0;
  /// Whether another axis might be the true one, as after a reshape from [1, 8] to [1, 1, 8].
  bool is_guess = false;
};

/// The axes of a node's results, from those of its inputs. Elements of a result that mixes points become
/// `of_several_points`.
std::vector<BatchAxis> follow_batch(const std::string& name, const Operator& op, const Node& node,
                                    const std::vector<BatchAxis>& inputs, std::vector<Array>& results);

} // namespace pinncheck::io
