// Evaluates a network and its derivatives at many points, in double precision.
//
// The derivatives are exact up to rounding. They are carried forward through the graph beside the values, one
// channel each (derivative_set.h). Where the inputs are the independent variables, call `evaluate_at`. Where
// they are functions of those, as with an input transform, give their derivatives to an Evaluator.

#pragma once

#include "network/derivative_set.h"
#include "network/graph.h"
#include "numerics/table.h"

#include <boost/align/aligned_allocator.hpp>

#include <memory>

namespace pinncheck::network {

/// The bytes of an AVX-512 register, the widest that the kernels load.
constexpr int simd_alignment = 64;
using AlignedNumbers = std::vector<double, boost::alignment::aligned_allocator<double, simd_alignment>>;

/// A few points that go through the graph together, and where their intermediate results lie.
struct Batch {
  /// For each step of the graph, its result as [channel][element][stride]. The elements are the `width`
  /// numbers that the step computes. The first block holds the inputs, and the last the outputs.
  std::vector<double*> blocks;
  int n_points = 0;
  /// `n_points`, rounded up to a whole number of SIMD vectors.
  int stride = 0;
};

/// Whether the memory of a step's result is used again once its last reader is done. That keeps a batch in
/// the cache, but reverse mode needs all results.
enum class Intermediates { overwrite, keep };

/// A graph that is prepared for one set of channels. One evaluator may serve many threads at once.
///
/// Its tables of inputs and outputs have a column for each point. Row i * derivatives().size() + c holds
/// channel c of input or output i.
class Evaluator {
public:
  Evaluator(std::shared_ptr<const Graph> graph, DerivativeSet channels,
            Intermediates intermediates = Intermediates::overwrite);

  [[nodiscard]] const DerivativeSet& derivatives() const { return channels_; }
  [[nodiscard]] const Graph& graph() const { return *graph_; }

  /// Changes to a graph that differs from the present one in its weights and biases alone.
  void set_weights(std::shared_ptr<const Graph> graph);

  /// The outputs at all points. Runs on the calling thread.
  [[nodiscard]] Table operator()(const Table& inputs) const;

  // The stages of operator(), for reverse mode, which works between them.

  /// A batch whose blocks lie in `memory`, which grows if need be and must outlive it.
  [[nodiscard]] Batch make_batch(AlignedNumbers& memory) const;
  /// Fills the batch with as many points as fit, from column `first_point` on, and runs all steps on it.
  void run_batch(const Table& inputs, int first_point, Batch& batch) const;
  /// Copies the batch's outputs to the columns from `first_point` on.
  void copy_outputs(const Batch& batch, int first_point, Table& outputs) const;

private:
  void run_step(int index, const Batch& batch) const;

  std::shared_ptr<const Graph> graph_;
  DerivativeSet channels_;
  DerivativePattern pattern_;
  std::vector<Summand> chain_rule_;
  std::vector<Summand> product_rule_;
  /// For each dense step, its matrix as `kernel::pack` orders it.
  std::vector<std::vector<double>> packed_weights_;
  /// Where the block of each step starts, and the size of all blocks. The unit is one element of a step, with
  /// all its channels and points.
  std::vector<long> block_starts_;
  long n_elements_ = 0;
};

/// The graph's outputs with the derivatives in `channels`, taken by its inputs. `points` has a row for each
/// input, and the result is laid out as an Evaluator's. Runs on all threads.
Table evaluate_at(const std::shared_ptr<const Graph>& graph, const DerivativeSet& channels,
                  const Table& points);

} // namespace pinncheck::network
