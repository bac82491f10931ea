#include "fem/matrix_free.h"

#include "fem/cell_operator.h"
#include "fem/dof_vector.h"
#include "support/containers.h"
#include "support/parallel.h"
#include <deal.II/lac/diagonal_matrix.h>
#include <deal.II/lac/la_parallel_vector.h>
#include <deal.II/lac/precondition.h>
#include <deal.II/lac/solver_cg.h>

namespace pinncheck::fem {
namespace {

using Vector = dealii::LinearAlgebra::distributed::Vector<double>;

constexpr Dof fewest_unknowns = 12000;
constexpr int most_iterations = 400;

/// Moves values between a vector of free unknowns and the leaves.
class LeafMap {
public:
  explicit LeafMap(const Discretization& discretization)
      : size_(discretization.space().dofs_per_cell()),
        values_(count(discretization.space().active_cells), size_) {
    const Space& space = discretization.space();
    dealii::IndexSet owned(space.n_dofs);
    dealii::IndexSet relevant(space.n_dofs);
    owned.add_range(space.first_owned, space.first_owned + space.n_locally_owned_dofs);
    relevant.add_indices(space.locally_relevant_dofs.begin(), space.locally_relevant_dofs.end());
    wide_.reinit(owned, relevant, MPI_COMM_WORLD);
    const auto local = [&](Dof dof) { return wide_.get_partitioner()->global_to_local(dof); };
    for (const std::vector<Dof>& dofs : space.dofs)
      std::transform(dofs.begin(), dofs.end(), std::back_inserter(places_), local);
    for (Constraint line : discretization.assembler().constraints()) {
      line.dof = local(line.dof);
      // Only a constraint that no leaf here uses can lead beyond the relevant unknowns.
      std::erase_if(line.terms, [&](const auto& term) { return !relevant.is_element(term.first); });
      for (auto& term : line.terms)
        term.first = local(term.first);
      constraints_.push_back(std::move(line));
    }
  }

  [[nodiscard]] Vector zero() const { return Vector(wide_.get_partitioner()); }

  /// Makes `x` ready for `read`.
  void open(const Vector& x) {
    wide_.copy_locally_owned_data_from(x);
    wide_.update_ghost_values();
    double* all = wide_.begin();
    for (const Constraint& line : constraints_) {
      all[line.dof] = 0;
      for (const auto& [other, weight] : line.terms)
        all[line.dof] += weight * all[other];
    }
  }

  /// Valid until the thread's next call.
  [[nodiscard]] double* read(int leaf) const {
    thread_local std::vector<double> own;
    own.resize(size_);
    const Dof* places = &places_[static_cast<std::size_t>(leaf) * size_];
    std::transform(places, places + size_, own.begin(),
                   [all = wide_.begin()](Dof place) { return all[place]; });
    return own.data();
  }

  /// The transpose of reading: sums what `fill` gives for each leaf. A diagonal takes the weights squared.
  void sum(const std::function<void(int leaf, double* values)>& fill, Vector& y, bool is_diagonal = false) {
    constexpr int run = 16;
    parallel::for_each((values_.rows() + run - 1) / run, [&](int k) {
      for (int leaf = k * run; leaf < std::min(values_.rows(), (k + 1) * run); ++leaf)
        fill(leaf, values_[leaf]);
    });
    wide_ = 0;
    double* all = wide_.begin();
    const double* next = values_[0];
    for (const Dof place : places_)
      all[place] += *next++;
    for (const Constraint& line : constraints_) {
      const double value = std::exchange(all[line.dof], 0);
      for (const auto& [other, weight] : line.terms)
        all[other] += (is_diagonal ? weight : 1) * weight * value;
    }
    wide_.compress(dealii::VectorOperation::add);
    y.copy_locally_owned_data_from(wide_);
  }

  /// One over the number of leaves that hold each free unknown, laid out by leaf.
  std::vector<float> shares() {
    wide_ = 0;
    for (const Dof place : places_)
      wide_.local_element(place) += 1;
    wide_.compress(dealii::VectorOperation::add);
    wide_.update_ghost_values();
    for (const Constraint& line : constraints_)
      wide_.begin()[line.dof] = HUGE_VAL;
    std::vector<float> all;
    for (const Dof place : places_)
      all.push_back(static_cast<float>(1 / wide_.begin()[place]));
    return all;
  }

  [[nodiscard]] int leaf_size() const { return size_; }

private:
  int size_;
  Table values_;
  Vector wide_;
  std::vector<Dof> places_;
  std::vector<Constraint> constraints_;
};

/// The matrix, as deal.II's solvers take it.
class Operator : public dealii::Subscriptor {
public:
  Operator(const CellOperator& leaves, LeafMap& map, Dof size) : leaves_(leaves), map_(map), size_(size) {}

  void vmult(Vector& y, const Vector& x) const {
    map_.open(x);
    map_.sum([&](int leaf, double* values) { leaves_.apply(leaf, map_.read(leaf), values); }, y);
  }
  [[nodiscard]] Dof m() const { return size_; }
  [[nodiscard]] static double el(Dof /*row*/, Dof /*column*/) {
    throw std::logic_error("this matrix has no entries");
  }

private:
  const CellOperator& leaves_;
  LeafMap& map_;
  Dof size_;
};

class TwoLevels {
public:
  TwoLevels(const Discretization& fine, const WeakForm& form, const Discretization& coarse,
            const Matrix& matrix)
      : space_(fine.space()), assembler_(fine.assembler()), gains_(matrix.scaling.gains),
        leaves_(fine, form, coarse.space().elements[0]), fine_(fine), coarse_(coarse),
        shares_(fine_.shares()), operator_(leaves_, fine_, fine.space().n_dofs),
        coarse_solver_(matrix, coarse.multigrid_modes()), defect_(fine_.zero()),
        coarse_vector_(coarse_.zero()) {
    Smoother::AdditionalData settings(3, 20, 12);
    settings.preconditioner = std::make_shared<dealii::DiagonalMatrix<Vector>>(fine_.zero());
    Vector& diagonal = settings.preconditioner->get_vector();
    fine_.sum([&](int leaf, double* values) { leaves_.diagonal(leaf, values); }, diagonal, true);
    for (double& entry : diagonal)
      entry = entry == 0 ? 0 : 1 / std::abs(entry);
    smoother_.initialize(operator_, settings);
  }

  /// The preconditioner.
  void vmult(Vector& x, const Vector& right) const {
    smoother_.vmult(x, right);
    operator_.vmult(defect_, x);
    defect_.sadd(-1, right);
    fine_.open(defect_);
    coarse_.sum([&](int leaf, double* values) { leaves_.to_coarse(shared(leaf, fine_.read(leaf)), values); },
                coarse_vector_);
    const DofVector correction = coarse_solver_.precondition({coarse_vector_.begin(), coarse_vector_.end()});
    std::copy(correction.begin(), correction.end(), coarse_vector_.begin());
    coarse_.open(coarse_vector_);
    fine_.sum(
        [&](int leaf, double* values) {
          leaves_.to_fine(coarse_.read(leaf), values);
          shared(leaf, values);
        },
        defect_);
    x += defect_;
    smoother_.step(x, right);
  }

  std::optional<ConstrainedSolver::Result> solve(const DofVector& right, double tolerance) {
    Vector b = fine_.zero();
    Vector x = fine_.zero();
    std::copy(right.begin(), right.end(), b.begin());
    dealii::SolverControl control(most_iterations, tolerance * b.l2_norm(), false, false);
    try {
      dealii::SolverCG<Vector>(control).solve(operator_, x, b, *this);
    } catch (const dealii::ExceptionBase&) {
      return std::nullopt;
    }
    // One more cycle gives about the error that is left.
    Vector rest = fine_.zero();
    operator_.vmult(rest, x);
    rest.sadd(-1, b);
    vmult(b, rest);
    const double noise = 10 * relative_norm(space_, {b.begin(), b.end()},
                                            amplitudes_of(gains_, block_norms(space_, {x.begin(), x.end()})));
    if (!(noise < 1e-6 + 100 * tolerance))
      return std::nullopt;
    return ConstrainedSolver::Result{
        assembler_.completed({x.begin(), x.end()}, 0), {}, noise, static_cast<int>(control.last_step())};
  }

  [[nodiscard]] const Table& gains() const { return gains_; }

private:
  using Smoother = dealii::PreconditionChebyshev<Operator, Vector>;

  double* shared(int leaf, double* values) const {
    std::transform(values, values + fine_.leaf_size(),
                   &shares_[static_cast<std::size_t>(leaf) * fine_.leaf_size()], values, std::multiplies());
    return values;
  }

  const Space& space_;
  const Assembler& assembler_;
  Table gains_;
  CellOperator leaves_;
  mutable LeafMap fine_;
  mutable LeafMap coarse_;
  std::vector<float> shares_;
  Operator operator_;
  Smoother smoother_;
  mutable LinearSolver coarse_solver_;
  mutable Vector defect_;
  mutable Vector coarse_vector_;
};

} // namespace

struct MatrixFreeSolver::Data : TwoLevels {
  using TwoLevels::TwoLevels;
};

bool MatrixFreeSolver::suits(const forms::Formulation& formulation) {
  return formulation.dim() == 3 && formulation.is_linear && formulation.constant_null_space.empty() &&
         !formulation.form.has(forms::Role::multiplier) && formulation.form.curl_components.empty() &&
         !weak_form(formulation, 1).upwind;
}

MatrixFreeSolver::MatrixFreeSolver(const Discretization& discretization, const Triangulation& triangulation,
                                   const WeakForm& form) {
  const int degree = discretization.degree();
  if (degree < 2 || degree > CellOperator::highest_degree ||
      discretization.space().n_dofs < fewest_unknowns || !suits(discretization.formulation()) ||
      discretization.has_flat_cells())
    return;
  const Discretization coarse(discretization.formulation(), triangulation, degree < 4 ? 1 : 2);
  if (const Matrix matrix = coarse.jacobian(form); matrix.is_symmetric)
    data_ = std::make_unique<Data>(discretization, form, coarse, matrix);
}

MatrixFreeSolver::~MatrixFreeSolver() = default;

const Table& MatrixFreeSolver::gains() const {
  return data_->gains();
}

std::optional<ConstrainedSolver::Result> MatrixFreeSolver::solve(const DofVector& right, double tolerance) {
  return data_ ? data_->solve(right, tolerance) : std::nullopt;
}

} // namespace pinncheck::fem
