#pragma once

#include "network/evaluator.h"

namespace pinncheck::network {

/// The weights, then the biases, of each dense step in turn.
std::vector<double> parameters_of(const Graph& graph);
Graph with_parameters(Graph graph, const std::vector<double>& parameters);

/// Reverse mode through an Evaluator: the slopes, by the parameters, of a function of the outputs and their
/// derivatives. The program may have dense, affine, apply and multiply steps.
class ReverseMode {
public:
  ReverseMode(const std::shared_ptr<const Graph>& graph, const DerivativeSet& channels);

  [[nodiscard]] const Evaluator& evaluator() const { return evaluator_; }
  void set_weights(const std::shared_ptr<const Graph>& graph);

private:
  friend class ReversePass;

  Evaluator evaluator_;
  Pattern pattern_;
  std::vector<Adjoint> chain_;
  std::vector<Summand> leibniz_;
  /// For each step: its transposed weights, packed; and its first parameter, which is 0 until there is one.
  std::vector<std::vector<double>> packed_;
  std::vector<int> starts_;
};

/// One thread's work with a Reverser, a panel at a time. `slopes` are laid out as the panel's outputs.
class ReversePass {
public:
  explicit ReversePass(const ReverseMode& reverser);

  /// The outputs at one panel of points, from `first` on.
  Table forward(const Table& inputs, int first);

  /// Adds the slopes by the parameters, summed over the points, to a sum that `collect` adds to `gradient`.
  void add_gradient(const Table& slopes);
  void collect(std::vector<double>& gradient) const;

  /// Adds the slopes by the parameters at each point to its own row, from `first` on.
  void add_rows(const Table& slopes, int first, Table& jacobian);

private:
  void backward(const Table& slopes);
  void send_back(int index, int which, double* out) const;

  /// Stores the source of a dense step as [channel][point][element], and a 1 for the bias as a last element.
  /// Returns the padded length of those rows.
  int transpose_source(int index);

  const ReverseMode& reverser_;
  const std::vector<Step>& steps_;
  int channels_;
  AlignedNumbers value_memory_;
  AlignedNumbers slope_memory_;
  AlignedNumbers scratch_;
  Batch values_;
  Batch slopes_;
  std::vector<AlignedNumbers> sums_;
};

} // namespace pinncheck::network
