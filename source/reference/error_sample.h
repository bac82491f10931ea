#pragma once

// Errors from a few thousand points, at which the solution is kept. That is quick enough for a training loop.
//
// The points are drawn once, densely where one network's errors lay. Any weighted sample estimates an
// integral without bias, so they serve for later networks too, and the scatter of the terms shows how well.
// It runs on one rank.

#include "reference/any_verifier.h"

namespace pinncheck::reference {

/// Whether a sample can give these norms of the fields. A maximum needs a search, and so does the mean of a
/// pressure if a window hides a part of the domain or if stresses share it.
bool can_be_sampled(const AnyVerifier& verifier, const std::vector<Norm>& norms);

struct SampledFigures {
  /// Of the fields.
  std::vector<FieldErrors> errors;
  int n_points = 0;
  /// The largest part of any figure that sampling leaves uncertain. It is infinite if a figure is not finite.
  double scatter = 0;
};

class ErrorSample {
public:
  /// `layout` must have partitions. `measured` holds the fields' errors of the same approximation in full.
  /// Later figures take from them which norms exist, those of the solution, and the least uncertainty. The
  /// verifier's formulation must outlive the sample.
  ErrorSample(const AnyVerifier& verifier, const ErrorLayout& layout, std::vector<FieldErrors> measured);

  /// It takes more points until the scatter is within the promised 1%, or all are used.
  [[nodiscard]] SampledFigures operator()(const problem::Ansatz& ansatz) const;

private:
  /// Points of one block, in the same regions, that are evaluated together.
  struct Batch {
    int block = 0;
    /// They come from many cells, so they hold only what expressions read.
    mesh::MappedPoints points = {};
    /// For each point: its weight in its block's sum, and the index of its partition.
    std::vector<double> weights = {};
    std::vector<int> partitions = {};
    /// `rows_of` the solution.
    Table solution = {};
  };

  [[nodiscard]] Exprs rows_of(const problem::Ansatz& ansatz) const;
  void remove_means(std::vector<Table>& differences) const;
  [[nodiscard]] SampledFigures figures_of(std::vector<Table> differences, int n_blocks) const;

  const forms::Formulation& formulation_;
  measure::Seminorms seminorms_;
  /// For each seminorm: whether a figure needs it.
  std::vector<bool> is_needed_;
  std::vector<FieldErrors> measured_;
  std::vector<double> errors_of_solution_;
  int n_partitions_ = 0;
  /// By rising block.
  std::vector<Batch> batches_;
};

} // namespace pinncheck::reference
