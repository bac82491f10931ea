#include "evolution/collocation.h"

#include "fem/solution.h"
#include "forms/incompressibility.h"
#include "linear_algebra/solver_errors.h"
#include "numerics/dense.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <algorithm>
#include <cmath>
#include <numeric>

// The unknowns are the values U at the stages. With the step h and the differentiation matrix D,
//
//   U_t = D (U - u(start)) / h,   U_tt = D (U_t - u_t(start)) / h,   F(t_i, U_i, U_t_i, U_tt_i) = 0.
//
// That is the Radau method for the first-order system in u and u_t, with u_t eliminated. If F's derivatives
// are taken at one stage for all, Newton's matrix is dF/du + (D / h) dF/du_t + (D / h)^2 dF/du_tt.
namespace pinncheck::evolution {
namespace {

/// Each row of `table` less the one row of `start`, divided by the step.
Table difference_quotients(Table table, const Table& start, double step) {
  for (int row = 0; row < table.rows(); ++row)
    for (int i = 0; i < table.points(); ++i)
      table[row][i] = (table[row][i] - start[0][i]) / step;
  return table;
}

Table last_row(const Table& table) {
  Table row(1, table.points());
  std::copy_n(table[table.rows() - 1], table.points(), row[0]);
  return row;
}

/// The components of each vector field, and of a velocity that is typed as scalars.
std::vector<std::vector<int>> vectors_of(const forms::Formulation& formulation) {
  std::vector<std::vector<int>> vectors;
  for (const Field& unknown : formulation.fields()) {
    std::vector<int>& components = vectors.emplace_back(unknown.size);
    std::iota(components.begin(), components.end(), unknown.first);
    if (!formulation.form.is_multiplier(unknown.first))
      continue;
    if (const auto velocity = forms::velocity_of(formulation.form.strong[unknown.first], formulation.dim()))
      vectors.push_back(*velocity);
  }
  return vectors;
}

} // namespace

std::vector<bool> index_two_multipliers(const forms::Formulation& formulation) {
  const std::vector<int>& orders = formulation.problem.evolution.value().time_orders;
  const auto is_algebraic = [&](const Symbol& symbol) {
    return symbol.index < count(orders) && orders[symbol.index] == 0;
  };
  std::vector<bool> is_multiplier;
  for (int c = 0; c < count(orders); ++c) {
    const std::vector<Symbol> symbols = symbols_of({formulation.form.strong[c]}, Symbol::Kind::field);
    const bool holds_rate =
        std::ranges::any_of(symbols, [&](const Symbol& symbol) { return symbol.index >= count(orders); });
    is_multiplier.push_back(orders[c] == 0 && !holds_rate && std::ranges::none_of(symbols, is_algebraic));
  }
  return is_multiplier;
}

CollocationSolver::CollocationSolver(Semidiscretization& system, const RadauMethod& method)
    : system_(system), method_(method), is_index_two_(index_two_multipliers(system.formulation())),
      vectors_(vectors_of(system.formulation())) {}

StageValues CollocationSolver::stages_of(const TimeSpan& span, const State& start,
                                         const Table& values) const {
  StageValues stages{.times = {}, .derivatives = {values}};
  for (const double node : method_.nodes)
    stages.times.push_back(span.at(node));
  for (int order = 1; order <= system_.time_order(); ++order)
    stages.derivatives.push_back(
        times(method_.differentiation,
              difference_quotients(stages.derivatives.back(), order == 1 ? start.values : start.rates,
                                   span.duration())));
  return stages;
}

/// Along the tangent at the start, with the Dirichlet values of each stage.
Table CollocationSolver::first_guess(const TimeSpan& span, const State& start) {
  std::vector<double> stage_times{span.start};
  for (const double node : method_.nodes)
    stage_times.push_back(span.at(node));
  const Table liftings = system_.liftings(stage_times);
  // The part of the rates that belongs to the free DoFs.
  const Table free_rates = system_.free_part(start.rates);
  Table guess(method_.stages(), system_.size());
  for (int stage = 0; stage < guess.rows(); ++stage) {
    const double elapsed = method_.nodes[stage] * span.duration();
    for (int i = 0; i < guess.points(); ++i)
      guess[stage][i] =
          start.values[0][i] + elapsed * free_rates[0][i] + (liftings[1 + stage][i] - liftings[0][i]);
  }
  return guess;
}

void CollocationSolver::factorize(const TimeSpan& span, const StageValues& stages) {
  // Measured. Assembling and analysing cost about this for each entry of the factors, and the dense kernels
  // of the factorisation do this many operations in the time of one elsewhere.
  constexpr double work_per_entry = 100;
  constexpr double dense_speed = 20;
  constexpr double overhead = 3e5;
  std::vector<std::complex<double>> shifts;
  for (const std::complex<double>& shift : method_.shifts)
    shifts.push_back(shift / span.duration());
  factorized_step_ = 0;
  system_.factorize(stages, method_.stages() / 2, shifts);
  factorized_step_ = span.duration();
  contraction_ = 1;
  work_ += overhead + work_per_entry * system_.solver().factor_entries() +
           system_.solver().factorization_flops() / dense_speed;
}

/// A transferred or given velocity is not divergence-free on this mesh. Its defect d would cost a pressure of
/// d / step, and spoil the polynomial. Solving with the constraints' residuals alone gives a correction of
/// size d that removes it, whatever the shift.
void CollocationSolver::project(const TimeSpan& span, State& start) {
  const fem::Space& space = system_.discretization().space();
  const std::vector<int>& orders = system_.formulation().problem.evolution.value().time_orders;
  StageValues at_start{.times = {span.start}, .derivatives = {start.values}};
  at_start.derivatives.resize(1 + system_.time_order(), Table(1, system_.size()));
  const Table residual = system_.residuals(at_start);
  Table right_sides(2 * count(method_.shifts), residual.points());
  for (int i = 0; i < residual.points(); ++i)
    if (is_index_two_[space.elements[space.block_of_owned_dof[i]].block.first])
      right_sides[0][i] = residual[0][i];
  const Table correction = system_.to_cells(system_.solve(right_sides));
  for (int i = 0; i < system_.size(); ++i)
    if (orders[system_.component_of_entry(i)] > 0)
      start.values[0][i] -= correction[0][i];
}

/// The components of a vector all get the largest of any. A NaN counts as infinite.
std::vector<double> CollocationSolver::largest_by_component(const Table& cell_vectors) const {
  std::vector<double> largest(system_.formulation().components());
  for (int row = 0; row < cell_vectors.rows(); ++row)
    for (int i = 0; i < cell_vectors.points(); ++i) {
      double& entry = largest[system_.component_of_entry(i)];
      entry = std::isnan(cell_vectors[row][i]) ? HUGE_VAL : std::max(entry, std::abs(cell_vectors[row][i]));
    }
  largest = parallel::max(largest);
  for (const std::vector<int>& components : vectors_) {
    const double of_vector = largest[std::ranges::max(components, {}, [&](int c) { return largest[c]; })];
    for (const int c : components)
      largest[c] = of_vector;
  }
  return largest;
}

/// A field that vanishes holds the rounding of those that drive it.
std::vector<double> CollocationSolver::rounding_of(const std::vector<double>& amplitudes) const {
  // Some hundred roundings, for the sums over a cell and the transformation of the stages.
  constexpr double relative_rounding = 3e-14;
  // Smaller numbers have no squares.
  constexpr double underflow = 1e-140;
  const std::vector<forms::Block>& blocks = system_.formulation().form.blocks;
  std::vector<double> by_block;
  for (const forms::Block& block : blocks)
    by_block.push_back(is_index_two_[block.first] ? 0 : amplitudes[block.first]);
  by_block = fem::block_amplitudes(system_.scaling().gains, by_block);
  std::vector<double> rounding;
  for (int b = 0; b < count(blocks); ++b)
    rounding.insert(rounding.end(), blocks[b].size, relative_rounding * by_block[b] + underflow);
  return rounding;
}

/// Improves `values` with the present factorisation. If that fails, it leaves them at the best iterate.
std::optional<Collocation> CollocationSolver::iterate(const TimeSpan& span, const State& start, Table& values,
                                                      const NewtonGoal& goal) {
  // An iteration costs a small part of a factorisation, so slow convergence is put up with.
  constexpr int max_iterations = 25;
  constexpr double max_contraction = 0.8;
  // Corrections that stall within this many times `rounding_of` are the rounding of an ill-conditioned
  // system.
  constexpr double rounding_margin = 1e3;
  // Measured, as in `factorize`.
  constexpr double work_per_factor_entry = 3;
  constexpr double work_per_stage_dof = 60;
  constexpr double overhead = 3e4;
  double last_size = HUGE_VAL;
  for (int iteration = 0; iteration < max_iterations; ++iteration) {
    const Table residuals = system_.residuals(stages_of(span, start, values));
    const Table correction =
        system_.to_cells(times(method_.from_shifts, system_.solve(times(method_.to_shifts, residuals))));
    work_ += overhead + work_per_factor_entry * system_.solver().factor_entries() +
             work_per_stage_dof * method_.stages() * static_cast<double>(system_.n_dofs());
    const Table next = values - correction;

    std::vector<double> amplitudes = largest_by_component(next);
    const std::vector<double> changes = largest_by_component(correction);
    if (!std::isfinite(std::ranges::max(amplitudes))) {
      failure_ = "the equations give NaN or infinity";
      return std::nullopt;
    }
    std::ranges::transform(amplitudes, goal.amplitudes, amplitudes.begin(),
                           [](double a, double b) { return std::max(a, b); });
    const std::vector<double> rounding = rounding_of(amplitudes);
    // In units of the tolerance, and of the rounding.
    double size = 0;
    double over_rounding = 0;
    for (int c = 0; c < count(changes); ++c)
      if (!is_index_two_[c]) {
        size = std::max(size, changes[c] / (goal.tolerance * amplitudes[c] + rounding[c]));
        over_rounding = std::max(over_rounding, changes[c] / rounding[c]);
      }
    // With exact matrices, the last step tells how the first iteration contracts. That is trusted a little
    // less each time, so that it is measured again now and then.
    if (iteration > 0)
      contraction_ = size / last_size;
    else
      contraction_ = system_.has_constant_matrices() ? std::pow(std::max(contraction_, 1e-16), 0.9) : 1;
    const bool stalls = iteration > 0 && contraction_ > max_contraction;
    // A field that only the others drive starts to move in the second iteration.
    if (stalls && over_rounding > rounding_margin && iteration > 1)
      break;
    values = next;
    const bool is_converged =
        stalls ? over_rounding <= rounding_margin : size * contraction_ <= 1 - contraction_;
    if (is_converged) {
      const StageValues stages = stages_of(span, start, values);
      const Table rates = stages.derivatives.size() > 1 ? last_row(stages.derivatives[1]) : start.rates;
      return Collocation{.end = {last_row(values), rates},
                         .step = make_step(stages, span, start),
                         .amplitudes = amplitudes,
                         .rounding = rounding,
                         .compatibility_defects = system_.mean_sources(residuals[method_.stages() - 1])};
    }
    last_size = size;
  }
  failure_ = "Newton's method does not converge";
  return std::nullopt;
}

Step CollocationSolver::make_step(const StageValues& stages, const TimeSpan& span, const State& start) const {
  const forms::Formulation& formulation = system_.formulation();
  const std::vector<int>& orders = formulation.problem.evolution.value().time_orders;
  const fem::Discretization& discretization = system_.discretization();
  const int n_nodes = 1 + method_.stages();
  Table nodal(n_nodes, system_.size());
  std::copy_n(start.values[0], system_.size(), nodal[0]);
  std::copy(stages.derivatives[0][0], stages.derivatives[0][method_.stages()], nodal[1]);
  if (!formulation.constant_null_space.empty())
    for (int node = 0; node < n_nodes; ++node)
      system_.fix_constants(nodal[node], node == 0 ? span.start : stages.times[node - 1]);

  Table modes = times(method_.to_legendre, nodal);
  if (contains(orders, 0)) {
    const Table algebraic_modes = times(method_.stages_to_legendre, nodal);
    for (int k = 0; k < n_nodes; ++k)
      for (int i = 0; i < system_.size(); ++i)
        if (orders[system_.component_of_entry(i)] == 0)
          modes[k][i] = algebraic_modes[k][i];
  }
  fem::PiecewisePolynomial fields = discretization.to_piecewise(modes);
  if (parallel::ranks() > 1) {
    const int degree = static_cast<int>(parallel::max(fields.pieces.empty() ? 0 : fields.pieces[0].degree));
    fields = fem::gathered(fields, formulation.dim(), degree, n_nodes * formulation.components());
  }
  return {.span = span,
          .mesh = system_.mesh(),
          .n_components = formulation.components(),
          .pieces = std::move(fields.pieces)};
}

std::optional<Collocation> CollocationSolver::solve(const TimeSpan& span, State start, const NewtonGoal& goal,
                                                    bool projects) {
  // Equal steps differ by the rounding of their ends.
  constexpr double same_step = 1e-9;
  // If the last step converged more slowly than this, a new Jacobian pays.
  constexpr double slow_contraction = 0.3;
  // An algebraic component starts from zero, and so may need several Jacobians. A shorter step would not help
  // it.
  const bool has_algebraic_start =
      projects && contains(system_.formulation().problem.evolution.value().time_orders, 0);
  const int max_factorizations = has_algebraic_start ? 6 : 2;
  const bool can_improve = !system_.has_constant_matrices();
  bool needs_factorization = std::abs(span.duration() - factorized_step_) > same_step * span.duration() ||
                             (can_improve && contraction_ > slow_contraction);
  try {
    Table values = first_guess(span, start);
    for (int attempt = 0; attempt < max_factorizations; ++attempt) {
      if (needs_factorization)
        factorize(span, stages_of(span, start, values));
      if (attempt == 0 && projects && contains(is_index_two_, true))
        project(span, start);
      if (std::optional<Collocation> solved = iterate(span, start, values, goal))
        return solved;
      if (!can_improve)
        break;
      needs_factorization = true;
    }
  } catch (const linear_algebra::SingularMatrix&) {
    failure_ = "the equations do not determine the fields";
  } catch (const fem::NotFinite&) {
    failure_ = "the equations give NaN or infinity";
  }
  return std::nullopt;
}

} // namespace pinncheck::evolution
