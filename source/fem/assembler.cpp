#include "fem/assembler.h"

#include "support/containers.h"
#include "support/parallel.h"

#include <Epetra_Vector.h>
#include <deal.II/lac/affine_constraints.h>
#include <deal.II/lac/dynamic_sparsity_pattern.h>
#include <deal.II/lac/full_matrix.h>
#include <deal.II/lac/sparsity_tools.h>
#include <deal.II/lac/trilinos_sparse_matrix.h>
#include <deal.II/lac/trilinos_sparsity_pattern.h>
#include <deal.II/lac/trilinos_vector.h>
#include <deal.II/lac/vector.h>

namespace pinncheck::fem {
namespace {

using Distributed = dealii::TrilinosWrappers::MPI::Vector;

/// Rounding in a leaf's matrix stays below this, relative to the largest entry of a block.
constexpr double symmetry_tolerance = 1e-12;

/// What the leaves' matrices show of each pair of blocks.
class BlockSurvey {
public:
  explicit BlockSurvey(const Space& space)
      : elements_(space.elements), sizes_(elements_.size() * elements_.size()) {}

  void add(const Table& matrix) {
    const int n = count(elements_);
    for (int a = 0; a < n; ++a)
      for (int b = 0; b < n; ++b) {
        double largest = 0;
        double skew = 0;
        for (int i = elements_[a].offset; i < elements_[a].offset + elements_[a].size; ++i)
          for (int j = elements_[b].offset; j < elements_[b].offset + elements_[b].size; ++j) {
            largest = std::max(largest, std::abs(matrix[i][j]));
            skew = std::max(skew, std::abs(matrix[i][j] - matrix[j][i]));
          }
        sizes_[a * n + b] = std::max(sizes_[a * n + b], largest);
        is_symmetric_ = is_symmetric_ && skew <= symmetry_tolerance * largest;
      }
  }

  /// Collective. The largest entry of each block.
  [[nodiscard]] Table sizes() const {
    const std::vector<double> all = parallel::max(sizes_);
    Table sizes(count(elements_), count(elements_));
    std::copy(all.begin(), all.end(), sizes[0]);
    return sizes;
  }

  /// Collective.
  [[nodiscard]] bool is_symmetric() const { return !parallel::any(!is_symmetric_); }

private:
  const std::vector<BlockElement>& elements_;
  std::vector<double> sizes_;
  bool is_symmetric_ = true;
};

Matrix scaled_matrix(const std::shared_ptr<dealii::TrilinosWrappers::SparseMatrix>& assembled,
                     const Space& space, const BlockSurvey& survey) {
  // deal.II gives its Trilinos matrix as const, and the solvers take it as mutable.
  Matrix matrix{{assembled, const_cast<Epetra_CrsMatrix*>(&assembled->trilinos_matrix())},
                survey.is_symmetric()};
  matrix.scaling = make_scaling(space, survey.sizes(), matrix.is_symmetric);
  Epetra_Vector factors(matrix.entries->RangeMap());
  std::copy(matrix.scaling.rows.begin(), matrix.scaling.rows.end(), factors.Values());
  matrix.entries->LeftScale(factors);
  std::copy(matrix.scaling.columns.begin(), matrix.scaling.columns.end(), factors.Values());
  matrix.entries->RightScale(factors);
  return matrix;
}

} // namespace

struct Assembler::Data {
  dealii::IndexSet owned;
  dealii::IndexSet relevant;
  dealii::AffineConstraints<double> constraints;
  /// Made when first needed.
  std::unique_ptr<dealii::TrilinosWrappers::SparsityPattern> pattern;

  /// A copy that also holds the relevant entries of other ranks.
  [[nodiscard]] Distributed ghosted(const DofVector& values) const {
    Distributed vector(owned, MPI_COMM_WORLD);
    std::copy(values.begin(), values.end(), vector.begin());
    Distributed wider(owned, relevant, MPI_COMM_WORLD);
    wider = vector;
    return wider;
  }

  const dealii::TrilinosWrappers::SparsityPattern& sparsity(const Space& space) {
    if (!pattern) {
      dealii::DynamicSparsityPattern entries(relevant);
      for (const std::vector<Dof>& dofs : space.dofs)
        constraints.add_entries_local_to_global(dofs, entries, false);
      if (parallel::ranks() > 1)
        dealii::SparsityTools::distribute_sparsity_pattern(entries, owned, MPI_COMM_WORLD, relevant);
      pattern = std::make_unique<dealii::TrilinosWrappers::SparsityPattern>();
      pattern->reinit(owned, owned, entries, MPI_COMM_WORLD);
    }
    return *pattern;
  }
};

Assembler::Assembler(const Space& space, const std::vector<Constraint>& essential)
    : space_(space), data_(std::make_unique<Data>()) {
  data_->owned.set_size(space.n_dofs);
  data_->owned.add_range(space.first_owned, space.first_owned + space.n_locally_owned_dofs);
  data_->relevant.set_size(space.n_dofs);
  data_->relevant.add_indices(space.locally_relevant_dofs.begin(), space.locally_relevant_dofs.end());
  data_->relevant.compress();
  dealii::AffineConstraints<double>& constraints = data_->constraints;
  constraints.reinit(data_->relevant);
  for (const std::vector<Constraint>* lines : {&space.hanging_node_constraints, &essential})
    for (const Constraint& line : *lines)
      if (data_->relevant.is_element(line.dof) && !constraints.is_constrained(line.dof)) {
        constraints.add_line(line.dof);
        constraints.add_entries(line.dof, line.terms);
        constraints.set_inhomogeneity(line.dof, line.constant);
      }
  constraints.close();
}

Assembler::~Assembler() = default;

bool Assembler::is_constrained(Dof dof) const {
  return data_->constraints.is_constrained(dof);
}

std::vector<Constraint> Assembler::constraints() const {
  std::vector<Constraint> lines;
  for (const auto& line : data_->constraints.get_lines())
    lines.push_back({line.index, line.entries, line.inhomogeneity});
  return lines;
}

Assembled Assembler::assemble(bool with_matrix, int vectors,
                              const std::function<Contribution(int)>& contribute) const {
  const int n = space_.dofs_per_cell();
  const int leaves = count(space_.active_cells);
  const auto matrix = std::make_shared<dealii::TrilinosWrappers::SparseMatrix>();
  if (with_matrix)
    matrix->reinit(data_->sparsity(space_));
  std::vector<Distributed> sums;
  sums.reserve(vectors);
  for (int k = 0; k < vectors; ++k)
    sums.emplace_back(data_->owned, MPI_COMM_WORLD);

  // Leaves are added in their order, so the result does not depend on the threads.
  const int batch = std::clamp(4'000'000 / (n * n), 16, 1024);
  BlockSurvey survey(space_);
  dealii::FullMatrix<double> local(with_matrix ? n : 0);
  parallel::together([&] {
    for (int first = 0; first < leaves; first += batch) {
      std::vector<Contribution> parts(std::min(batch, leaves - first));
      parallel::for_each(count(parts), [&](int i) { parts[i] = contribute(first + i); });
      for (int i = 0; i < count(parts); ++i) {
        const std::vector<Dof>& dofs = space_.dofs[first + i];
        for (int k = 0; k < vectors; ++k)
          data_->constraints.distribute_local_to_global(
              dealii::Vector<double>(parts[i].vectors[k], parts[i].vectors[k] + n), dofs, sums[k]);
        if (!with_matrix)
          continue;
        survey.add(parts[i].matrix);
        std::copy_n(parts[i].matrix[0], n * n, &local(0, 0));
        data_->constraints.distribute_local_to_global(local, dofs, *matrix);
      }
    }
  });

  Assembled result;
  for (Distributed& sum : sums) {
    sum.compress(dealii::VectorOperation::add);
    result.vectors.emplace_back(sum.begin(), sum.end());
  }
  if (with_matrix) {
    matrix->compress(dealii::VectorOperation::add);
    result.matrix = scaled_matrix(matrix, space_, survey);
  }
  return result;
}

DofVector Assembler::completed(const DofVector& u, double share) const {
  DofVector result = u;
  const Distributed ghosted = data_->ghosted(u);
  for (const auto& line : data_->constraints.get_lines())
    if (space_.owns(line.index)) {
      double& value = result[line.index - space_.first_owned] = share * line.inhomogeneity;
      for (const auto& [other, weight] : line.entries)
        value += weight * ghosted(other);
    }
  return result;
}

Table Assembler::by_cell(const DofVector& u) const {
  const Distributed ghosted = data_->ghosted(u);
  Table values(count(space_.active_cells), space_.dofs_per_cell());
  for (int leaf = 0; leaf < values.rows(); ++leaf)
    ghosted.extract_subvector_to(space_.dofs[leaf].begin(), space_.dofs[leaf].end(), values[leaf]);
  return values;
}

DofVector Assembler::averaged(const Table& by_leaf) const {
  Distributed sums(data_->owned, MPI_COMM_WORLD);
  Distributed counts(data_->owned, MPI_COMM_WORLD);
  const std::vector<double> ones(space_.dofs_per_cell(), 1);
  for (int leaf = 0; leaf < by_leaf.rows(); ++leaf) {
    sums.add(ones.size(), space_.dofs[leaf].data(), by_leaf[leaf]);
    counts.add(space_.dofs[leaf], ones);
  }
  sums.compress(dealii::VectorOperation::add);
  counts.compress(dealii::VectorOperation::add);
  DofVector means(space_.n_locally_owned_dofs);
  std::transform(sums.begin(), sums.end(), counts.begin(), means.begin(), std::divides());
  return means;
}

} // namespace pinncheck::fem
