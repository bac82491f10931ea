#include "fem/assembler.h"

#include "fem/essential.h"
#include "support/assertions.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <deal.II/lac/affine_constraints.h>
#include <deal.II/lac/dynamic_sparsity_pattern.h>
#include <deal.II/lac/full_matrix.h>
#include <deal.II/lac/la_parallel_vector.h>
#include <deal.II/lac/sparsity_tools.h>
#include <deal.II/lac/trilinos_sparse_matrix.h>
#include <deal.II/lac/trilinos_sparsity_pattern.h>

namespace pinncheck::fem {
namespace {

using dealii::TrilinosWrappers::SparseMatrix;
using dealii::TrilinosWrappers::SparsityPattern;
using linear_algebra::Symmetry;

/// Rounding in a local matrix stays below this, relative to the largest entry of a block.
constexpr double symmetry_tolerance = 1e-12;

/// Local integrals are computed in batches on all threads, and then added in their order. A batch holds about
/// 32 MB of matrices, but is large enough to keep the threads busy, and no larger than that needs.
constexpr int batch_entries = 4'000'000;
constexpr int min_batch_size = 16;
constexpr int max_batch_size = 1024;

/// Learns from the local matrices how large each block of the global one is, and whether that is symmetric.
class BlockStatistics {
public:
  explicit BlockStatistics(const Space& space)
      : space_(space), n_blocks_(count(space.elements)), sizes_(n_blocks_ * n_blocks_) {}

  /// `matrix` belongs to one cell, or to the two of a face.
  void add(const Table& matrix) {
    for (int a = 0; a < n_blocks_; ++a)
      for (int b = 0; b < n_blocks_; ++b)
        add_block(matrix, a, b);
  }

  /// Collective. The largest magnitude in each block.
  [[nodiscard]] Table sizes() const {
    Table sizes(n_blocks_, n_blocks_);
    std::ranges::copy(parallel::max(sizes_), sizes[0]);
    return sizes;
  }

  /// Collective.
  [[nodiscard]] Symmetry symmetry() const {
    return parallel::any(has_asymmetry_) ? Symmetry::general : Symmetry::symmetric;
  }

private:
  void add_block(const Table& matrix, int a, int b) {
    const BlockElement& rows = space_.elements[a];
    const BlockElement& columns = space_.elements[b];
    const int next_cell = space_.dofs_per_cell();
    double size = 0;
    double asymmetry = 0;
    for (int first_row = rows.first_dof; first_row < matrix.rows(); first_row += next_cell)
      for (int first_column = columns.first_dof; first_column < matrix.rows(); first_column += next_cell)
        for (int i = first_row; i < first_row + rows.n_dofs; ++i)
          for (int j = first_column; j < first_column + columns.n_dofs; ++j) {
            size = std::max(size, std::abs(matrix[i][j]));
            asymmetry = std::max(asymmetry, std::abs(matrix[i][j] - matrix[j][i]));
          }
    sizes_[a * n_blocks_ + b] = std::max(sizes_[a * n_blocks_ + b], size);
    if (asymmetry > symmetry_tolerance * size)
      has_asymmetry_ = true;
  }

  const Space& space_;
  int n_blocks_;
  std::vector<double> sizes_;
  bool has_asymmetry_ = false;
};

/// The DoFs of the two cells of an interior face. Those on the face belong to both, and deal.II takes each
/// once.
struct FaceDofs {
  /// In rising order.
  std::vector<Dof> distinct;
  /// For the cell's DoFs and then the neighbour's: where each is in `distinct`.
  std::vector<int> positions;

  FaceDofs(const Space& space, const InteriorFace& face) {
    std::vector<Dof> all = space.cell_dofs[face.cell];
    append(all, space.cell_dofs[face.neighbour]);
    const std::set<Dof> sorted(all.begin(), all.end());
    distinct.assign(sorted.begin(), sorted.end());
    for (const Dof dof : all)
      positions.push_back(static_cast<int>(std::ranges::lower_bound(distinct, dof) - distinct.begin()));
  }

  /// The integrals for the distinct DoFs.
  [[nodiscard]] LocalIntegrals merged(const LocalIntegrals& local) const {
    const int n = count(distinct);
    LocalIntegrals sums{.vectors = Table(local.vectors.rows(), n),
                        .matrix = Table(local.matrix.rows() > 0 ? n : 0, n)};
    for (int j = 0; j < count(positions); ++j) {
      for (int k = 0; k < local.vectors.rows(); ++k)
        sums.vectors[k][positions[j]] += local.vectors[k][j];
      for (int i = 0; i < local.matrix.rows(); ++i)
        sums.matrix[positions[i]][positions[j]] += local.matrix[i][j];
    }
    return sums;
  }
};

/// Calls `integrate(i)` for each i in [0, n) on all threads, and `add(i, its result)` in order on this one.
template <class Integrate, class Add>
void integrate_in_batches(int n, int n_local_dofs, const Integrate& integrate, const Add& add) {
  const int batch_size =
      std::clamp(batch_entries / (n_local_dofs * n_local_dofs), min_batch_size, max_batch_size);
  for (int first = 0; first < n; first += batch_size) {
    std::vector<LocalIntegrals> batch(std::min(batch_size, n - first));
    parallel::for_each(count(batch), [&](int i) { batch[i] = integrate(first + i); });
    for (int i = 0; i < count(batch); ++i)
      add(first + i, batch[i]);
  }
}

/// Collective. Closes `constraints`, which must hold those of the hanging nodes.
void add_essential_constraints(const forms::VariationalProblem& problem, const Space& space,
                               dealii::AffineConstraints<double>& constraints) {
  const dealii::IndexSet relevant = constraints.get_local_lines();
  const auto is_relevant = [&](Dof dof) { return relevant.is_element(dof); };
  for (const Constraint& constraint : essential_constraints(problem, space, is_relevant))
    if (is_relevant(constraint.dof) && !constraints.is_constrained(constraint.dof)) {
      constraints.add_line(constraint.dof);
      constraints.add_entries(constraint.dof, constraint.entries);
      constraints.set_inhomogeneity(constraint.dof, constraint.inhomogeneity);
    }
  constraints.close();
}

} // namespace

/// How vectors and matrices are distributed.
struct Assembler::Layout {
  dealii::IndexSet owned;
  /// The DoFs that this rank reads or adds to.
  dealii::IndexSet relevant;
  /// Kept only for `dirichlet_values`.
  dealii::AffineConstraints<double> hanging_nodes;
  /// Each is made when it is first needed.
  std::map<Coupling, SparsityPattern> patterns;

  const SparsityPattern& pattern(const Space& space, Coupling coupling) {
    const auto [entry, is_new] = patterns.try_emplace(coupling);
    if (!is_new)
      return entry->second;
    dealii::DynamicSparsityPattern entries(relevant);
    const auto couple = [&](const std::vector<Dof>& dofs) {
      space.constraints->add_entries_local_to_global(dofs, entries, /*keep_constrained_entries=*/false);
    };
    for (int cell = 0; cell < space.n_owned_cells; ++cell)
      couple(space.cell_dofs[cell]);
    if (coupling == Coupling::cells_and_faces)
      for (const InteriorFace& face : space.interior_faces)
        couple(FaceDofs(space, face).distinct);
    if (parallel::ranks() > 1)
      dealii::SparsityTools::distribute_sparsity_pattern(entries, owned, MPI_COMM_WORLD, relevant);
    entry->second.reinit(owned, owned, entries, MPI_COMM_WORLD);
    return entry->second;
  }
};

Assembler::Assembler(const forms::VariationalProblem& problem, Space space)
    : problem_(problem), space_(std::move(space)), layout_(std::make_unique<Layout>()) {
  dealii::AffineConstraints<double>& constraints = *space_.constraints;
  layout_->owned.set_size(space_.n_dofs);
  layout_->owned.add_range(space_.first_owned_dof, space_.first_owned_dof + space_.n_owned_dofs());
  layout_->relevant = constraints.get_local_lines();

  if (problem.has_changing_values)
    layout_->hanging_nodes.copy_from(constraints);
  add_essential_constraints(problem, space_, constraints);

  // `distribute` cannot leave g out. Taking it off afterwards would leave its rounding in an update that may
  // be far smaller. So g is kept as a vector, and the constraints become homogeneous.
  dirichlet_values_.deal_ii().reinit(layout_->owned, layout_->relevant, MPI_COMM_WORLD);
  constraints.distribute(dirichlet_values_.deal_ii());
  for (const auto& line : constraints.get_lines())
    constraints.set_inhomogeneity(line.index, 0);
}

Assembler::~Assembler() = default;

DofVector Assembler::blockwise(const std::vector<double>& value_of_block) const {
  PINNCHECK_ASSERT(value_of_block.size() == space_.elements.size(), "{} values for {} blocks",
                   value_of_block.size(), space_.elements.size());
  DofVector result = zero();
  std::ranges::transform(space_.block_of_owned_dof, result.values().begin(),
                         [&](int block) { return value_of_block[block]; });
  return result;
}

bool Assembler::is_constrained(Dof dof) const {
  return space_.constraints->is_constrained(dof);
}

Assembled Assembler::assemble(const AssemblyTask& task) const {
  const Coupling coupling = task.on_interior_face ? Coupling::cells_and_faces : Coupling::cells;
  PINNCHECK_ASSERT(coupling == Coupling::cells || space_.coupling == coupling,
                   "the space was made without interior faces");
  Assembled result{.vectors = std::vector<DofVector>(task.n_vectors, zero())};
  const auto matrix = std::make_shared<SparseMatrix>();
  if (task.with_matrix)
    matrix->reinit(layout_->pattern(space_, coupling));

  BlockStatistics statistics(space_);
  dealii::FullMatrix<double> local_matrix;
  const auto add = [&](const std::vector<Dof>& dofs, const LocalIntegrals& local) {
    const int n = count(dofs);
    for (int k = 0; k < task.n_vectors; ++k)
      space_.constraints->distribute_local_to_global(local.vectors[k], local.vectors[k] + n, dofs.begin(),
                                                     result.vectors[k].deal_ii());
    if (!task.with_matrix)
      return;
    local_matrix.reinit(n, n, /*omit_default_initialization=*/true);
    std::copy_n(local.matrix[0], n * n, &local_matrix(0, 0));
    space_.constraints->distribute_local_to_global(local_matrix, dofs, *matrix);
  };
  const auto add_cell = [&](int cell, const LocalIntegrals& local) {
    statistics.add(local.matrix);
    add(space_.cell_dofs[cell], local);
  };
  const auto integrate_face = [&](int face) { return task.on_interior_face(space_.interior_faces[face]); };
  const auto add_face = [&](int face, const LocalIntegrals& local) {
    statistics.add(local.matrix);
    const FaceDofs dofs(space_, space_.interior_faces[face]);
    add(dofs.distinct, dofs.merged(local));
  };
  parallel::together([&] {
    integrate_in_batches(space_.n_owned_cells, space_.dofs_per_cell(), task.on_cell, add_cell);
    if (task.on_interior_face)
      integrate_in_batches(count(space_.interior_faces), 2 * space_.dofs_per_cell(), integrate_face,
                           add_face);
  });

  for (DofVector& vector : result.vectors)
    vector.deal_ii().compress(dealii::VectorOperation::add);
  if (!task.with_matrix)
    return result;
  matrix->compress(dealii::VectorOperation::add);
  const Symmetry symmetry = statistics.symmetry();
  const BlockScaling scaling =
      make_block_scaling(problem_.blocks, problem_.fields, statistics.sizes(), symmetry);
  // deal.II gives its Trilinos matrix as const, and the solvers take it as mutable.
  const std::shared_ptr<Epetra_CrsMatrix> entries(matrix,
                                                  const_cast<Epetra_CrsMatrix*>(&matrix->trilinos_matrix()));
  result.jacobian = {{entries, symmetry, blockwise(scaling.rows), blockwise(scaling.columns)}, scaling};
  return result;
}

DofVector Assembler::distribute_constraints(DofVector u, Inhomogeneity inhomogeneity) const {
  space_.constraints->distribute(u.deal_ii());
  if (inhomogeneity == Inhomogeneity::include)
    u += dirichlet_values_;
  return u;
}

DofVector Assembler::dirichlet_values(const forms::VariationalProblem& other) const {
  PINNCHECK_ASSERT(problem_.has_changing_values, "the constraints of the hanging nodes were not kept");
  dealii::AffineConstraints<double> constraints(layout_->hanging_nodes);
  add_essential_constraints(other, space_, constraints);
  DofVector values = zero();
  constraints.distribute(values.deal_ii());
  return values;
}

Table Assembler::cell_values(const DofVector& u) const {
  const linear_algebra::DealVector& vector = u.deal_ii();
  PINNCHECK_ASSERT(vector.get_partitioner() == dirichlet_values_.deal_ii().get_partitioner(),
                   "the vector belongs to another space");
  Table values(count(space_.cells), space_.dofs_per_cell());
  vector.update_ghost_values();
  for (int cell = 0; cell < values.rows(); ++cell)
    vector.extract_subvector_to(space_.cell_dofs[cell].begin(), space_.cell_dofs[cell].end(), values[cell]);
  vector.zero_out_ghost_values();
  return values;
}

DofVector Assembler::average(const Table& cell_values) const {
  PINNCHECK_ASSERT(cell_values.rows() == space_.n_owned_cells, "{} rows for {} cells", cell_values.rows(),
                   space_.n_owned_cells);
  DofVector sums = zero();
  DofVector counts = zero();
  for (int cell = 0; cell < cell_values.rows(); ++cell)
    for (int i = 0; i < cell_values.points(); ++i) {
      sums.deal_ii()(space_.cell_dofs[cell][i]) += cell_values[cell][i];
      counts.deal_ii()(space_.cell_dofs[cell][i]) += 1;
    }
  sums.deal_ii().compress(dealii::VectorOperation::add);
  counts.deal_ii().compress(dealii::VectorOperation::add);
  return entrywise_quotient(std::move(sums), counts);
}

} // namespace pinncheck::fem
