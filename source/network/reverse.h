// Reverse mode (backpropagation): derivatives by a network's weights and biases, for training.
//
// Let L be a scalar that depends on the network's outputs and on their derivatives, such as a residual. The
// *adjoint* of a number in the graph is the derivative of L by that number; each channel has its own. From
// the adjoints of the outputs, one backward sweep gives those of all steps, and with them dL/d(parameter).

#pragma once

#include "network/evaluator.h"

namespace pinncheck::network {

/// The numbers that training changes: the weights, then the biases, of each dense step in turn.
std::vector<double> parameters_of(const Graph& graph);
/// `graph` with other parameters, in that order.
Graph with_parameters(Graph graph, const std::vector<double>& parameters);

/// A graph that is prepared for reverse mode on one set of channels. Threads share it, and each works with a
/// ReversePass. After its first dense step, the graph may have dense, affine, apply and multiply steps only.
class ReverseMode {
public:
  ReverseMode(const std::shared_ptr<const Graph>& graph, const DerivativeSet& channels);

  [[nodiscard]] const Evaluator& evaluator() const { return evaluator_; }
  /// Changes to a graph that differs in its parameters alone. Passes that were made before are then invalid.
  void set_weights(const std::shared_ptr<const Graph>& graph);

private:
  friend class ReversePass;

  Evaluator evaluator_;
  DerivativePattern pattern_;
  std::vector<AdjointSummand> chain_rule_;
  std::vector<Summand> product_rule_;
  /// For each dense step, the transpose of its matrix as `kernel::pack` orders it.
  std::vector<std::vector<double>> packed_transposes_;
  /// For each step, the number of parameters in the steps before it.
  std::vector<int> first_parameter_;
};

/// The working memory of one thread. For each batch of points, call `forward`, work out the adjoints of its
/// outputs, and give them to `add_gradient` or `add_rows`, as often as needed. `output_adjoints` is laid out
/// as the table that `forward` returned. The ReverseMode must outlive the pass.
class ReversePass {
public:
  explicit ReversePass(const ReverseMode& mode);

  /// The outputs at one batch: at as many points as fit, from column `first_point` of `inputs` on. Both
  /// tables are laid out as an Evaluator's.
  Table forward(const Table& inputs, int first_point);

  /// Adds dL/d(parameter), summed over the points of the batch, to a sum that this pass keeps.
  void add_gradient(const Table& output_adjoints);
  /// Adds that sum to `gradient`, which has an entry for each parameter.
  void collect(std::vector<double>& gradient) const;

  /// For an L at each point: adds dL/d(parameter) at point p of the batch to row first_row + p of `jacobian`,
  /// which has a column for each parameter.
  void add_rows(const Table& output_adjoints, int first_row, Table& jacobian);

private:
  /// Fills `adjoints_`, from the last step back to the first dense one.
  void backward(const Table& output_adjoints);
  /// Writes to `out` what step `index` contributes to the adjoints of its `sources[slot]`.
  void adjoints_of_source(int index, int slot, double* out) const;

  /// Copies the source of a dense step to `scratch_`, as [channel][point][element]. One more element holds
  /// what the bias is multiplied by: 1 in channel 0, else 0. Returns the padded length of those rows.
  int transpose_source(int index);

  const ReverseMode& mode_;
  const std::vector<Step>& steps_;
  int n_channels_;
  AlignedNumbers value_memory_;
  AlignedNumbers adjoint_memory_;
  AlignedNumbers scratch_;
  Batch values_;
  Batch adjoints_;
  /// For each dense step, the gradient so far: a row for each output, padded as in `transpose_source`.
  std::vector<AlignedNumbers> gradient_sums_;
};

} // namespace pinncheck::network
