#include "evolution/semidiscretization.h"

#include "expression/calculus.h"
#include "fem/constrained_solver.h"
#include "fem/solution.h"
#include "forms/variational_problem.h"
#include "problem/time.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pinncheck::evolution {
namespace {

using linear_algebra::PencilEntry;

/// The derivative of an integrand by the time derivative of one order, applied to the fields. The state at
/// which it is taken becomes data: with n components, the time is component n, and those of the state follow.
Expr linearized(Expr integrand, int order, int n) {
  Expr sum;
  for (const Symbol& symbol : symbols_of({integrand}, Symbol::Kind::field)) {
    if (symbol.index / n != order)
      continue;
    const Expr coefficient = substitute(derivative(integrand, Expr(symbol)), [&](const Symbol& other) {
      if (other.kind == Symbol::Kind::time)
        return field(n);
      return other.kind == Symbol::Kind::field ? field(n + 1 + other.index, other.partial) : Expr(other);
    });
    sum = sum + coefficient * field(symbol.index % n, symbol.partial);
  }
  return sum;
}

forms::WeakForm linearized(const forms::WeakForm& form, int order, int n) {
  return forms::transformed(form, [&](Expr integrand) { return linearized(integrand, order, n); });
}

/// The problem with no form, and with a time derivative of its Dirichlet values at one time.
forms::VariationalProblem conditions_at(forms::VariationalProblem problem, double time, int order) {
  // Its integrals still say which DoFs are coupled.
  problem.form = forms::transformed(problem.form, [](Expr) { return Expr(0.0); });
  for (forms::EssentialCondition& condition : problem.essential_conditions) {
    condition.projector = problem::at_time(condition.projector, time);
    for (Expr& value : condition.values)
      value = problem::at_time(total_derivative(value, Partial(order, problem.dim())), time);
  }
  return problem;
}

Table as_one_row(const Table& by_cell, int size) {
  Table row(1, size);
  std::copy_n(by_cell[0], size, row[0]);
  return row;
}

} // namespace

Semidiscretization::Semidiscretization(const forms::Formulation& formulation,
                                       std::unique_ptr<fem::Triangulation> triangulation, int degree)
    : formulation_(formulation), problem_(forms::semidiscrete_problem(formulation, degree)),
      triangulation_(std::move(triangulation)),
      discretization_(conditions_at(problem_,
                                    problem::sample_times({}, formulation.problem.evolution.value().span)[0],
                                    0),
                      *triangulation_, degree),
      mesh_(std::make_shared<const StepMesh>(parallel::gather(triangulation_->active_cells()))),
      transfer_(discretization_), residual_(problem_.form, discretization_),
      block_of_dof_(parallel::gather(discretization_.space().block_of_owned_dof)) {
  const fem::Space& space = discretization_.space();
  for (int cell = 0; cell < space.n_owned_cells; ++cell)
    for (const fem::BlockElement& element : space.elements)
      component_of_entry_.insert(component_of_entry_.end(), element.n_dofs, element.block.first);
  entry_of_owned_dof_.resize(space.n_owned_dofs());
  for (int entry = 0; entry < size(); ++entry) {
    const fem::Dof dof = space.cell_dofs[entry / space.dofs_per_cell()][entry % space.dofs_per_cell()];
    if (dof >= space.first_owned_dof && dof - space.first_owned_dof < entry_of_owned_dof_.size())
      entry_of_owned_dof_[dof - space.first_owned_dof] = entry;
  }

  const int n = problem_.components();
  int highest_order = 0;
  for (const Symbol& symbol : symbols_of(integrands_of(problem_.form), Symbol::Kind::field))
    highest_order = std::max(highest_order, symbol.index / n);
  for (int order = 0; order <= highest_order; ++order) {
    const forms::WeakForm form = linearized(problem_.form, order, n);
    linearizations_.push_back(discretization_.compile(form));
    for (const Symbol& symbol : symbols_of(integrands_of(form), Symbol::Kind::field))
      if (symbol.index >= n)
        has_constant_matrices_ = false;
  }
  for (const int component : problem_.constant_null_space) {
    pins_.push_back(fem::choose_pin(discretization_, component));
    unit_loads_.push_back(discretization_.unit_load_vector(component));
  }
}

Table Semidiscretization::liftings(const std::vector<double>& times, int order) {
  const fem::Assembler& assembler = discretization_.assembler();
  const auto lifting_at = [&](double time) {
    return as_one_row(assembler.cell_values(assembler.dirichlet_values(conditions_at(problem_, time, order))),
                      size());
  };
  const bool changes =
      std::ranges::any_of(problem_.essential_conditions, [](const forms::EssentialCondition& condition) {
        return any_has(condition.values, uses::time);
      });
  Table result(count(times), size());
  if (!changes && order > 0)
    return result;
  if (!changes && !constant_lifting_)
    constant_lifting_ = lifting_at(times[0]);
  for (int k = 0; k < count(times); ++k)
    std::copy_n(changes ? lifting_at(times[k])[0] : constant_lifting_.value()[0], size(), result[k]);
  return result;
}

Table Semidiscretization::approximate(const fem::FieldFunction& function) {
  const fem::DofVector vector = discretization_.approximate(function);
  Table row(1, count(vector.values()));
  std::ranges::copy(vector.values(), row[0]);
  return transfer_.to_cells(row);
}

Table Semidiscretization::free_part(const Table& cell_vector) {
  Table dofs(1, count(entry_of_owned_dof_));
  for (int i = 0; i < dofs.points(); ++i)
    dofs[0][i] = cell_vector[0][entry_of_owned_dof_[i]];
  return transfer_.to_cells(dofs);
}

// The DoFs of a Lagrange element are values, so a constant moves them all alike.
void Semidiscretization::fix_constants(double* cell_vector, double time) const {
  Table row(1, size());
  std::copy_n(cell_vector, size(), row[0]);
  const fem::PiecewisePolynomial fields = discretization_.to_piecewise(row);
  for (const int component : formulation_.constant_null_space) {
    const double offset = fem::offset_from_gauge(formulation_, component, fields, time);
    for (int i = 0; i < size(); ++i)
      if (component_of_entry_[i] == component)
        cell_vector[i] -= offset;
  }
}

bool Semidiscretization::is_held(fem::Dof dof) const {
  return discretization_.assembler().is_constrained(dof) || contains(pins_, dof);
}

/// This rank's entries, without those that vanish, and without the rows of the DoFs that are held.
std::vector<PencilEntry> Semidiscretization::assemble(const StageValues& stages, int stage) const {
  const int n = problem_.components();
  Table state(count(stages.derivatives), size());
  for (int order = 0; order < state.rows(); ++order)
    std::copy_n(stages.derivatives[order][stage], size(), state[order]);
  fem::PiecewisePolynomial pieces = discretization_.to_piecewise(state);
  // An interior face may have another rank's cell on one side.
  if (!problem_.form.interior_faces.empty() && parallel::ranks() > 1)
    pieces = fem::gathered(pieces, problem_.dim(), discretization_.degree(), state.rows() * n);
  const fem::FieldFunction fields = fem::as_function(std::move(pieces));
  // In the layout that `linearized` expects.
  const auto as_data = [&](const mesh::MappedPoints& points, int order) {
    const Jets jets = fields(points, order);
    Jets data = Jets::zero(jets.variables, order, n + 1 + jets.functions(), points.size());
    std::fill_n(data.row(n), points.size(), stages.times[stage]);
    std::copy(jets.table[0], jets.table[jets.table.rows()], data.row(n + 1));
    return data;
  };

  // All matrices of one space have the same pattern.
  std::vector<PencilEntry> entries;
  for (int order = 0; order < count(linearizations_); ++order) {
    const std::vector<linear_algebra::MatrixEntry> of_order =
        discretization_.jacobian(linearizations_[order], as_data).matrix.local_entries();
    entries.resize(of_order.size());
    for (int k = 0; k < count(of_order); ++k) {
      entries[k].row = of_order[k].row;
      entries[k].column = of_order[k].column;
      entries[k].coefficients.at(order) = of_order[k].value;
    }
  }
  std::erase_if(entries, [&](const PencilEntry& entry) {
    const bool vanishes = entry.coefficients == std::array<double, 3>{};
    return entry.row != entry.column && (vanishes || contains(pins_, entry.row));
  });
  for (PencilEntry& entry : entries)
    if (entry.row == entry.column && is_held(entry.row))
      entry.coefficients = {};
  return entries;
}

void Semidiscretization::factorize(const StageValues& stages, int stage,
                                   const std::vector<std::complex<double>>& shifts) {
  solver_.reset();
  if (!has_constant_matrices_ || !is_assembled_)
    entries_ = assemble(stages, stage);
  is_assembled_ = true;

  const int n_blocks = count(problem_.blocks);
  const double shift = std::abs(shifts.front());
  std::vector<double> sizes(static_cast<std::size_t>(n_blocks) * n_blocks);
  for (const PencilEntry& entry : entries_) {
    const auto [a, b, c] = entry.coefficients;
    double& size = sizes[block_of_dof_[entry.row] * n_blocks + block_of_dof_[entry.column]];
    size = std::max(size, std::abs(a) + shift * (std::abs(b) + shift * std::abs(c)));
  }
  Table block_sizes(n_blocks, n_blocks);
  std::ranges::copy(parallel::max(sizes), block_sizes[0]);
  scaling_ = fem::make_block_scaling(problem_.blocks, problem_.fields, block_sizes,
                                     linear_algebra::Symmetry::general);

  std::vector<PencilEntry> scaled = has_constant_matrices_ ? entries_ : std::exchange(entries_, {});
  for (PencilEntry& entry : scaled) {
    for (double& coefficient : entry.coefficients)
      coefficient *= scaling_.rows[block_of_dof_[entry.row]] * scaling_.columns[block_of_dof_[entry.column]];
    if (entry.row == entry.column && is_held(entry.row))
      entry.coefficients[0] = 1;
  }
  solver_ = std::make_unique<linear_algebra::ShiftedSolver>(scaled, shifts);
}

Table Semidiscretization::residuals(const StageValues& stages) {
  return transfer_.from_cells(residual_(stages));
}

// The test functions of the component add up to 1, so the entries of a residual add up to its integral.
std::vector<double> Semidiscretization::mean_sources(const double* residual) const {
  const fem::Space& space = discretization_.space();
  std::vector<double> means;
  for (int k = 0; k < count(pins_); ++k) {
    std::vector<double> integral_and_volume(2);
    for (int i = 0; i < space.n_owned_dofs(); ++i)
      if (space.block_of_owned_dof[i] == block_of_dof_[pins_[k]]) {
        integral_and_volume[0] += residual[i];
        integral_and_volume[1] += unit_loads_[k].values()[i];
      }
    integral_and_volume = parallel::sum(integral_and_volume);
    means.push_back(integral_and_volume[0] / integral_and_volume[1]);
  }
  return means;
}

Table Semidiscretization::solve(Table right_sides) const {
  const fem::Space& space = discretization_.space();
  for (int row = 0; row < right_sides.rows(); ++row) {
    const std::vector<double> sources = mean_sources(right_sides[row]);
    for (int k = 0; k < count(pins_); ++k)
      for (int i = 0; i < space.n_owned_dofs(); ++i) {
        const bool is_pin = space.first_owned_dof + i == pins_[k];
        right_sides[row][i] = is_pin ? 0 : right_sides[row][i] - sources[k] * unit_loads_[k].values()[i];
      }
    for (int i = 0; i < space.n_owned_dofs(); ++i)
      right_sides[row][i] *= scaling_.rows[space.block_of_owned_dof[i]];
  }
  Table solutions = solver_->solve(right_sides);
  for (int row = 0; row < solutions.rows(); ++row)
    for (int i = 0; i < space.n_owned_dofs(); ++i)
      solutions[row][i] *= scaling_.columns[space.block_of_owned_dof[i]];
  return solutions;
}

} // namespace pinncheck::evolution
