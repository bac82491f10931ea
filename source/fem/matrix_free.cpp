#include "fem/matrix_free.h"

#include "fem/cell_operator.h"
#include "support/assertions.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <deal.II/lac/affine_constraints.h>
#include <deal.II/lac/diagonal_matrix.h>
#include <deal.II/lac/la_parallel_vector.h>
#include <deal.II/lac/precondition.h>
#include <deal.II/lac/solver_cg.h>

namespace pinncheck::fem {
namespace {

using linear_algebra::DealVector;

/// A definite problem takes 10 to 30 iterations. Far beyond that, the solver with a matrix is the better try.
constexpr int max_iterations = 400;

/// Empirical. The smoother is Chebyshev's polynomial of this degree in the Jacobi-preconditioned operator. It
/// damps the eigenvalues from the largest, which some steps of CG estimate, down to this many times less. The
/// coarse space must take care of the rest.
constexpr int smoother_degree = 3;
constexpr double smoothing_range = 20;
constexpr int eigenvalue_iterations = 12;
/// From this degree on, the gap to a linear coarse space is too wide for that smoother.
constexpr int min_degree_for_quadratic_coarse_space = 4;

/// A cycle only approximates the inverse, so the error that it shows is taken this many times larger.
constexpr double error_safety_factor = 10;
/// A small residual with an error above floor + factor * tolerance means a nearly singular matrix. That is
/// left to the solver with a matrix. Empirical: well-posed problems stay far below it.
constexpr double accepted_error_floor = 1e-6;
constexpr double accepted_error_factor = 100;

/// A thread takes this many cells at a time, since a single one costs little more than handing it out.
constexpr int cells_per_task = 16;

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
    for (const std::vector<Dof>& dofs : discretization.space().cell_dofs)
      for (const Dof dof : dofs)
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
    loaded_.copy_locally_owned_data_from(x);
    loaded_.update_ghost_values();
    double* values = loaded_.begin();
    for (const LocalConstraint& constraint : constraints_) {
      values[constraint.position] = 0;
      for (const Entry& entry : constraint.entries)
        values[constraint.position] += entry.weight * values[entry.position];
    }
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
    PINNCHECK_DEBUG_ASSERT(sum.get_partitioner() == loaded_.get_partitioner(), "the sum has other ghosts");
    const int n_cells = cell_results_.rows();
    parallel::for_each((n_cells + cells_per_task - 1) / cells_per_task, [&](int task) {
      const int end = std::min(n_cells, (task + 1) * cells_per_task);
      for (int cell = task * cells_per_task; cell < end; ++cell)
        compute(cell, cell_results_[cell]);
    });
    sum = 0;
    double* values = sum.begin();
    const double* results = cell_results_[0];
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

/// C^T A C, as deal.II's solvers take a matrix.
class Operator : public dealii::Subscriptor {
public:
  Operator(const CellOperator& cell_operator, CellMap& map, Dof n_dofs)
      : cell_operator_(cell_operator), map_(map), n_dofs_(n_dofs) {}

  void vmult(DealVector& result, const DealVector& x) const {
    map_.load(x);
    map_.sum_over_cells(
        result, [&](int cell, double* values) { cell_operator_.apply(cell, map_.read(cell), values); });
  }
  [[nodiscard]] Dof m() const { return n_dofs_; }
  /// The smoother needs this to compile, and calls it only if it is given no diagonal.
  [[nodiscard]] static double el(Dof row, Dof column) {
    PINNCHECK_ASSERT(false, "entry ({}, {}) of the operator is not stored", row, column);
    return 0;
  }

private:
  const CellOperator& cell_operator_;
  CellMap& map_;
  Dof n_dofs_;
};

class TwoLevelSolver : public MatrixFreeSolver {
public:
  TwoLevelSolver(const Discretization& fine, const Discretization& coarse, const Jacobian& coarse_jacobian)
      : fine_(fine), scaling_(coarse_jacobian.scaling), cell_operator_(fine, coarse.space().elements[0]),
        fine_map_(fine), coarse_map_(coarse), averaging_weights_(fine_map_.averaging_weights()),
        operator_(cell_operator_, fine_map_, fine.space().n_dofs),
        coarse_solver_(coarse_jacobian.matrix, coarse.near_null_space()),
        fine_scratch_(fine.zero().deal_ii()), coarse_defect_(coarse.zero()) {
    Smoother::AdditionalData settings(smoother_degree, smoothing_range, eigenvalue_iterations);
    settings.preconditioner = std::make_shared<dealii::DiagonalMatrix<DealVector>>(fine_scratch_);
    DealVector& inverse_diagonal = settings.preconditioner->get_vector();
    fine_map_.sum_over_cells(
        inverse_diagonal, [&](int cell, double* values) { cell_operator_.diagonal(cell, values); },
        CellMap::Weights::squared);
    // Constrained DoFs have the diagonal zero, and so stay zero.
    for (double& entry : inverse_diagonal)
      entry = entry == 0 ? 0 : 1 / std::abs(entry);
    smoother_.initialize(operator_, settings);
  }

  std::optional<DiscreteSolution> solve(const DofVector& right_side, double tolerance) override {
    DofVector x = fine_.zero();
    dealii::SolverControl control(max_iterations, tolerance * right_side.deal_ii().l2_norm(),
                                  /*log_history=*/false, /*log_result=*/false);
    try {
      dealii::SolverCG<DealVector>(control).solve(operator_, x.deal_ii(), right_side.deal_ii(), Cycle{*this});
    } catch (const dealii::ExceptionBase&) {
      return std::nullopt;
    }
    const double error = algebraic_error(x, right_side);
    if (!(error < accepted_error_floor + accepted_error_factor * tolerance))
      return std::nullopt;
    return DiscreteSolution{.x = fine_.distribute_constraints(std::move(x), Inhomogeneity::zero),
                            .algebraic_error = error,
                            .iterations = static_cast<int>(control.last_step())};
  }

  [[nodiscard]] const BlockScaling& scaling() const override { return scaling_; }

private:
  using Smoother = dealii::PreconditionChebyshev<Operator, DealVector>;

  /// The cycle, as deal.II's solvers take a preconditioner.
  struct Cycle {
    TwoLevelSolver& solver;
    void vmult(DealVector& x, const DealVector& right_side) const { solver.apply_cycle(x, right_side); }
  };

  /// Sets `x` to an approximate solution. It smooths before and after, and so is symmetric.
  void apply_cycle(DealVector& x, const DealVector& right_side) {
    smoother_.vmult(x, right_side);

    DealVector& defect = fine_scratch_;
    operator_.vmult(defect, x);
    defect.sadd(-1, right_side);
    fine_map_.load(defect);
    coarse_map_.sum_over_cells(coarse_defect_.deal_ii(), [&](int cell, double* coarse_values) {
      double* fine_values = fine_map_.read(cell);
      apply_averaging_weights(cell, fine_values);
      cell_operator_.restrict_to_coarse(fine_values, coarse_values);
    });

    DealVector& correction = fine_scratch_;
    coarse_map_.load(coarse_solver_.precondition(coarse_defect_).deal_ii());
    fine_map_.sum_over_cells(correction, [&](int cell, double* fine_values) {
      cell_operator_.prolongate(coarse_map_.read(cell), fine_values);
      apply_averaging_weights(cell, fine_values);
    });
    x += correction;

    smoother_.step(x, right_side);
  }

  /// The transfers visit a DoF from each of its cells. These weights make it count once.
  void apply_averaging_weights(int cell, double* values) const {
    const int n = fine_.space().dofs_per_cell();
    const float* weights = &averaging_weights_[static_cast<std::size_t>(cell) * n];
    std::transform(values, values + n, weights, values, std::multiplies());
  }

  /// One more cycle, on the residual, gives about the error that is left in `x`.
  double algebraic_error(const DofVector& x, const DofVector& right_side) {
    DofVector residual = fine_.zero();
    operator_.vmult(residual.deal_ii(), x.deal_ii());
    residual.deal_ii().sadd(-1, right_side.deal_ii());
    DofVector error = fine_.zero();
    apply_cycle(error.deal_ii(), residual.deal_ii());
    const std::vector<double> amplitudes = block_amplitudes(scaling_.gains, block_norms(fine_.space(), x));
    return error_safety_factor * relative_norm(fine_.space(), error, amplitudes);
  }

  const Discretization& fine_;
  BlockScaling scaling_;
  CellOperator cell_operator_;
  CellMap fine_map_;
  CellMap coarse_map_;
  std::vector<float> averaging_weights_;
  Operator operator_;
  Smoother smoother_;
  linear_algebra::LinearSolver coarse_solver_;
  DealVector fine_scratch_;
  DofVector coarse_defect_;
};

} // namespace

bool MatrixFreeSolver::suits(const forms::VariationalProblem& problem) {
  const auto is_everywhere = [](const forms::CellIntegral& integral) {
    return !integral.only_where_positive;
  };
  return problem.dim() == 3 && problem.is_linear && problem.constant_null_space.empty() &&
         !problem.has(forms::Role::multiplier) && !problem.has_curl_curl_field &&
         problem.form.interior_faces.empty() && std::ranges::all_of(problem.form.cells, is_everywhere);
}

std::unique_ptr<MatrixFreeSolver> MatrixFreeSolver::create(const Discretization& discretization,
                                                           const Triangulation& triangulation) {
  const int degree = discretization.degree();
  const bool has_kernel = degree >= CellOperator::min_degree && degree <= CellOperator::max_degree &&
                          discretization.form().order() <= 1;
  if (!has_kernel || !suits(discretization.problem()) || !discretization.suits_multigrid())
    return nullptr;
  const Discretization coarse(discretization.problem(), triangulation,
                              degree < min_degree_for_quadratic_coarse_space ? 1 : 2);
  const Jacobian coarse_jacobian = coarse.jacobian(coarse.form());
  if (!coarse_jacobian.matrix.is_symmetric())
    return nullptr;
  return std::make_unique<TwoLevelSolver>(discretization, coarse, coarse_jacobian);
}

} // namespace pinncheck::fem
