#pragma once

#include "network/derivative_set.h"
#include "network/graph.h"
#include "numerics/table.h"
#include <boost/align/aligned_allocator.hpp>
#include <memory>

namespace pinncheck::network {

using AlignedNumbers = std::vector<double, boost::alignment::aligned_allocator<double, 64>>;

/// Where the result of each step lies while a few points are worked on. See kernel.h for the layout.
struct Batch {
  std::vector<double*> blocks;
  int points = 0;
  int stride = 0;
};

/// Runs a program on batches of points, in double precision, with forward Taylor-mode derivatives.
/// One evaluator may serve many threads at once.
class Evaluator {
public:
  /// Unless it `keeps_steps`, a step's block is used again once its readers are done.
  Evaluator(std::shared_ptr<const Graph> graph, DerivativeSet channels, bool keeps_steps = false);

  [[nodiscard]] const DerivativeSet& derivatives() const { return channels_; }
  [[nodiscard]] const Graph& graph() const { return *graph_; }

  /// Takes a program that differs in its weights alone.
  void set_weights(std::shared_ptr<const Graph> graph);

  /// Row i * channels().size() + c of `inputs` is channel c of input i, and the result likewise holds the
  /// outputs. Runs on the calling thread.
  [[nodiscard]] Table operator()(const Table& inputs) const;

  /// A panel within `memory`, which grows if need be.
  [[nodiscard]] Batch batch_in(AlignedNumbers& memory) const;

  /// Fills a panel with the points from `first` on, and runs all steps on it.
  void run(const Table& inputs, int first, Batch& batch) const;

  /// Copies the panel's outputs to the columns from `first` on.
  void read(const Batch& batch, int first, Table& outputs) const;

private:
  void run(int index, const Batch& batch) const;

  std::shared_ptr<const Graph> graph_;
  DerivativeSet channels_;
  Pattern pattern_;
  std::vector<Summand> chain_;
  std::vector<Summand> leibniz_;
  std::vector<std::vector<double>> packed_;
  /// For each step, the first element of its block.
  std::vector<long> offsets_;
  long elements_ = 0;
};

/// The program's outputs with the derivatives in `channels`, taken by its inputs. `points` has a row for
/// each input, and the result is laid out as an Evaluator's. Runs on all threads.
Table evaluate_at(const std::shared_ptr<const Graph>& graph, const DerivativeSet& channels,
                  const Table& points);

} // namespace pinncheck::network
