#pragma once

#include "evolution/stage_residual.h"
#include "evolution/step.h"
#include "fem/cell_transfer.h"
#include "forms/formulation.h"
#include "linear_algebra/shifted_solver.h"

// A problem with time, discretised in space on one mesh: the differential-algebraic system
// F(t, u, u_t, u_tt) = 0 for the DoFs.
//
// A function of the space is a *cell vector*: a row with the DoFs of this rank's cells, as
// `fem::CellTransfer` has it. That holds the constrained DoFs too, and so the Dirichlet values.
namespace pinncheck::evolution {

/// All that changes or reads a whole vector is collective.
class Semidiscretization {
public:
  /// `formulation` must outlive it.
  Semidiscretization(const forms::Formulation& formulation, std::unique_ptr<fem::Triangulation> triangulation,
                     int degree);

  [[nodiscard]] const forms::Formulation& formulation() const { return formulation_; }
  [[nodiscard]] const fem::Discretization& discretization() const { return discretization_; }
  [[nodiscard]] const std::shared_ptr<const StepMesh>& mesh() const { return mesh_; }
  [[nodiscard]] long long n_dofs() const { return discretization_.space().n_dofs; }
  /// The length of a cell vector, and the first component of the block that its entry i belongs to.
  [[nodiscard]] int size() const { return static_cast<int>(component_of_entry_.size()); }
  [[nodiscard]] int component_of_entry(int i) const { return component_of_entry_[i]; }
  /// The highest order of a time derivative in F.
  [[nodiscard]] int time_order() const { return static_cast<int>(linearizations_.size()) - 1; }
  /// Whether the matrices of `factorize` are the same in every state and at every time.
  [[nodiscard]] bool has_constant_matrices() const { return has_constant_matrices_; }

  /// For each time, the function that has the Dirichlet values, or their time derivative of this order, and
  /// vanishes at all free DoFs. Throws an InputError if they are not finite.
  [[nodiscard]] Table liftings(const std::vector<double>& times, int order = 0);
  /// A function of the space that is near `function`, with zero Dirichlet values.
  [[nodiscard]] Table approximate(const fem::FieldFunction& function);

  /// The function with the same free DoFs as `cell_vector`, and zero Dirichlet values.
  [[nodiscard]] Table free_part(const Table& cell_vector);
  /// Takes the `fem::offset_from_gauge` off each component of the constant null space.
  void fix_constants(double* cell_vector, double time) const;

  /// Prepares `solve` for dF/du + s dF/du_t + s^2 dF/du_tt for each of the `shifts`, taken at
  /// one of the `stages`. Throws what ShiftedSolver throws, and `fem::NotFinite`.
  void factorize(const StageValues& stages, int stage, const std::vector<std::complex<double>>& shifts);
  /// F at each stage, condensed: one row of this rank's DoFs.
  [[nodiscard]] Table residuals(const StageValues& stages);
  /// As `ShiftedSolver::solve`. A component of the constant null space keeps one DoF as it is, and its
  /// equation loses the uniform source that makes it solvable.
  [[nodiscard]] Table solve(Table right_sides) const;
  [[nodiscard]] Table to_cells(const Table& dof_vectors) { return transfer_.to_cells(dof_vectors); }

  /// For each component of the constant null space: the mean over the domain of its equation, from a row of
  /// `residuals`.
  [[nodiscard]] std::vector<double> mean_sources(const double* residual) const;
  /// These two are those of the latest `factorize`.
  [[nodiscard]] const linear_algebra::ShiftedSolver& solver() const { return *solver_; }
  [[nodiscard]] const fem::BlockScaling& scaling() const { return scaling_; }

private:
  [[nodiscard]] std::vector<linear_algebra::PencilEntry> assemble(const StageValues& stages, int stage) const;
  [[nodiscard]] bool is_held(fem::Dof dof) const;

  const forms::Formulation& formulation_;
  forms::VariationalProblem problem_;
  std::unique_ptr<fem::Triangulation> triangulation_;
  fem::Discretization discretization_;
  std::shared_ptr<const StepMesh> mesh_;
  fem::CellTransfer transfer_;
  StageResidual residual_;
  std::vector<int> component_of_entry_;
  /// For each DoF that this rank owns: an entry of a cell vector that holds it.
  std::vector<int> entry_of_owned_dof_;
  /// For each order of a time derivative: the bilinear form of F's derivative by that.
  std::vector<fem::CompiledForm> linearizations_;
  bool has_constant_matrices_ = true;
  /// Kept if the Dirichlet values do not depend on the time.
  std::optional<Table> constant_lifting_;
  /// For each component of the constant null space.
  std::vector<fem::Dof> pins_;
  std::vector<fem::DofVector> unit_loads_;
  /// The block of each DoF of all ranks.
  std::vector<int> block_of_dof_;

  /// Kept if they are constant.
  std::vector<linear_algebra::PencilEntry> entries_;
  bool is_assembled_ = false;
  fem::BlockScaling scaling_;
  std::unique_ptr<linear_algebra::ShiftedSolver> solver_;
};

} // namespace pinncheck::evolution
