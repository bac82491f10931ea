#pragma once

// Part of matrix_free.cpp and cell_transfer.cpp. It includes deal.II, so no other header may include it.

#include "fem/discretization.h"
#include "support/assertions.h"
#include "support/parallel.h"

#include <deal.II/lac/affine_constraints.h>
#include <deal.II/lac/la_parallel_vector.h>

#include <utility>

namespace pinncheck::fem {

using linear_algebra::DealVector;

/// Moves values between a vector of free DoFs and the cells, through the homogeneous constraints C.
///
/// It does what Assembler does, but runs in every iteration. So it resolves all indices once, into positions
/// in this rank's storage of owned and ghost entries.
class CellMap {
public:
  /// A sum over cells is condensed by C^T. The diagonal of C^T A C takes the weights squared instead, which
  /// is exact where no two constrained DoFs of a cell follow the same free one.
  enum class Weights { plain, squared };

  explicit CellMap(const Discretization& discretization)
      : dofs_per_cell_(discretization.space().dofs_per_cell()),
        cell_results_(discretization.space().n_owned_cells, dofs_per_cell_),
        loaded_(discretization.zero().deal_ii()) {
    const dealii::Utilities::MPI::Partitioner& partitioner = *loaded_.get_partitioner();
    for (int cell = 0; cell < cell_results_.rows(); ++cell)
      for (const Dof dof : discretization.space().cell_dofs[cell])
        positions_.push_back(partitioner.global_to_local(dof));
    for (const auto& line : discretization.space().constraints->get_lines()) {
      LocalConstraint constraint{.position = partitioner.global_to_local(line.index), .entries = {}};
      // Only a constraint that no cell of this rank uses can name a DoF that is not stored here.
      for (const auto& [other, weight] : line.entries)
        if (partitioner.in_local_range(other) || partitioner.is_ghost_entry(other))
          constraint.entries.push_back({partitioner.global_to_local(other), weight});
      constraints_.push_back(std::move(constraint));
    }
  }

  /// Collective. Makes C x the vector that `read` reads.
  void load(const DealVector& x) {
    load_unconstrained(x);
    double* values = loaded_.begin();
    for (const LocalConstraint& constraint : constraints_) {
      values[constraint.position] = 0;
      for (const Entry& entry : constraint.entries)
        values[constraint.position] += entry.weight * values[entry.position];
    }
  }

  /// Collective. The same for x itself, with its entries at the constrained DoFs.
  void load_unconstrained(const DealVector& x) {
    loaded_.copy_locally_owned_data_from(x);
    loaded_.update_ghost_values();
  }

  /// The values of a cell's DoFs, in a buffer that is this thread's until its next call.
  [[nodiscard]] double* read(int cell) const {
    thread_local std::vector<double> buffer;
    buffer.resize(dofs_per_cell_);
    const unsigned* positions = &positions_[static_cast<std::size_t>(cell) * dofs_per_cell_];
    const double* values = loaded_.begin();
    for (int i = 0; i < dofs_per_cell_; ++i)
      buffer[i] = values[positions[i]];
    return buffer.data();
  }

  /// Collective. The transpose of reading: sets `sum` to the sum of what `compute(cell, values)` writes. That
  /// runs on all threads, and the results are added in the order of the cells.
  template <class Compute>
  void sum_over_cells(DealVector& sum, const Compute& compute, Weights weights = Weights::plain) {
    const int n_cells = cell_results_.rows();
    parallel::for_each((n_cells + cells_per_task - 1) / cells_per_task, [&](int task) {
      const int end = std::min(n_cells, (task + 1) * cells_per_task);
      for (int cell = task * cells_per_task; cell < end; ++cell)
        compute(cell, cell_results_[cell]);
    });
    add_up(sum, cell_results_[0], weights);
  }

  /// Collective. The same for results that are at hand, one cell after the other.
  void add_up(DealVector& sum, const double* results, Weights weights = Weights::plain) const {
    PINNCHECK_DEBUG_ASSERT(sum.get_partitioner() == loaded_.get_partitioner(), "the sum has other ghosts");
    sum = 0;
    double* values = sum.begin();
    for (std::size_t k = 0; k < positions_.size(); ++k)
      values[positions_[k]] += results[k];
    for (const LocalConstraint& constraint : constraints_) {
      const double value = std::exchange(values[constraint.position], 0);
      for (const Entry& entry : constraint.entries)
        values[entry.position] += (weights == Weights::squared ? entry.weight : 1) * entry.weight * value;
    }
    sum.compress(dealii::VectorOperation::add);
  }

  /// Collective. For each DoF of each cell: one over the number of cells that have it, or zero if it is
  /// constrained. Single precision is enough for a preconditioner, and halves the memory.
  [[nodiscard]] std::vector<float> averaging_weights() const {
    DealVector n_cells(loaded_.get_partitioner());
    for (const unsigned position : positions_)
      n_cells.local_element(position) += 1;
    n_cells.compress(dealii::VectorOperation::add);
    n_cells.update_ghost_values();
    double* counts = n_cells.begin();
    for (const LocalConstraint& constraint : constraints_)
      counts[constraint.position] = HUGE_VAL;
    std::vector<float> weights;
    for (const unsigned position : positions_)
      weights.push_back(static_cast<float>(1 / counts[position]));
    return weights;
  }

private:
  /// A thread takes this many cells at a time, since a single one costs little more than handing it out.
  static constexpr int cells_per_task = 16;

  struct Entry {
    unsigned position = 0;
    double weight = 0;
  };
  struct LocalConstraint {
    unsigned position = 0;
    std::vector<Entry> entries;
  };

  int dofs_per_cell_;
  Table cell_results_;
  DealVector loaded_;
  /// Of the DoFs of one cell after the other.
  std::vector<unsigned> positions_;
  std::vector<LocalConstraint> constraints_;
};

} // namespace pinncheck::fem
