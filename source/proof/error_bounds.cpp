#include "proof/error_bounds.h"

#include "expression/calculus.h"
#include "fem/solution.h"
#include "measure/integrate.h"
#include "proof/attempt.h"
#include "proof/dirichlet_continuity.h"
#include "proof/energy_distance.h"
#include "proof/majorant.h"
#include "proof/network_continuity.h"
#include "proof/symmetrisation.h"
#include "reference/first_mesh.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <fmt/format.h>

#include <numeric>

namespace pinncheck::proof {
namespace {

namespace effort {
/// With a wanted ratio of 1 + x, the distance is enclosed to 1 + x times the first of these, and E should be
/// x times the second, relative to the network's error. E counts on both sides. In 3D each halving costs
/// eight times the work, so less is asked.
constexpr double distance_width(int dim) {
  return dim == 3 ? 4 : 0.5;
}
constexpr double reconstruction_width(int dim) {
  return dim == 3 ? 2 : 0.5;
}
/// The network's error is estimated at this many Gauss-Lobatto points along each axis of a cell. Its values
/// count with this multiple of the smallest eigenvalue, so that a constant error does not pass for none.
constexpr int n_estimate_points = 4;
constexpr double value_weight = 0.1;
/// The majorant is enclosed to the goal divided by this.
constexpr double majorant_precision = 3;
/// A jump of the network is tolerated up to these fractions of the goal, or of the solution's size.
constexpr double jump_of_goal = 1e-3;
constexpr double jump_of_solution = 1e-11;

/// The parts of the remaining time that go to refinement, and then to each search but the last.
constexpr int refinement_time_parts = 2;
constexpr int search_time_parts = 3;
/// A step of refinement is not begun unless there is time for this many times the last one.
constexpr int cost_growth = 3;
/// Refinement ends after this many steps in a row that each gain less than this factor.
constexpr int max_idle_steps = 3;
constexpr double min_gain = 1.15;

/// Dörfler's fraction of the squared majorant. It is high, since each step encloses all cells anew.
constexpr double doerfler_fraction = 0.9;
/// The lifting depends on the largest misfit of the Dirichlet values, so all cells with this fraction of that
/// are refined, unless their misfit is below the second fraction of the solution's size.
constexpr double misfit_fraction = 0.125;
constexpr double negligible_misfit = 1e-9;
/// On a mesh of many cells the first step takes a lower degree, so that it is cheap and tells what the next
/// would cost.
constexpr double max_first_dofs = 3e4;
constexpr int min_degree = 2;

/// A step that gains this factor shows a smooth solution, for which a higher degree pays. Beyond this degree
/// the flux, which has two more, would exceed the highest order of a Taylor model.
constexpr double smooth_gain = 2.5;
constexpr int max_degree = 6;
} // namespace effort

/// A number for the energy norm, and one for the maximum norm.
struct ByNorm {
  double energy = HUGE_VAL;
  double uniform = HUGE_VAL;
};

/// The triangle inequality.
enclosure::Enclosure widened(enclosure::Enclosure distance, double reconstruction_error) {
  distance.lower = std::max(0.0, (Interval(distance.lower) - reconstruction_error).lower);
  distance.upper = rounded_up(distance.upper + reconstruction_error);
  return distance;
}

/// Collective. For each of this rank's active cells: whether it is among those that make up most of the
/// majorant, or those that miss the Dirichlet values most. `terms` are those of the reconstruction's cells.
reference::Marks mark_cells(const reference::HpMesh& hp_mesh, const Reconstruction& reconstruction,
                            const std::vector<MajorantTerms>& terms, const EnergyConstants& constants) {
  const fem::ActiveCellIndex index(reconstruction.active_cells());
  const double max_misfit = std::ranges::max(reconstruction.derivative_misfits());
  reference::Marks marks;
  std::vector<double> indicators;
  for (const mesh::Subcell& cell : hp_mesh.active_cells()) {
    const double misfit = reconstruction.derivative_misfits()[index.at(cell)];
    marks.push_back(misfit > effort::misfit_fraction * max_misfit &&
                    misfit * cell.size > effort::negligible_misfit * reconstruction.scale());
    indicators.push_back(std::pow(terms[index.at(cell)].energy_bound(constants), 2));
  }
  hp_mesh.mark_largest(indicators, effort::doerfler_fraction, marks);
  return marks;
}

/// Collective. Takes the next step, given the factor by which the last one lowered the majorant. Returns
/// false if there would be too many DoFs.
bool try_refine(reference::HpMesh& hp_mesh, const reference::Marks& marks, double gain) {
  if (gain > effort::smooth_gain && hp_mesh.degree() < effort::max_degree && hp_mesh.try_raise_degree())
    return true;
  if (hp_mesh.predicted_dofs_after_halving(hp_mesh.n_marked(marks)) > hp_mesh.limits().max_dofs)
    return false;
  hp_mesh.halve(marks);
  hp_mesh.rebalance();
  return true;
}

/// All its functions are collective.
class ErrorEncloser {
public:
  ErrorEncloser(const forms::Formulation& formulation, const ScalarModel& model,
                const problem::Ansatz& ansatz, const enclosure::Stopping& stopping,
                const AuxiliarySolver& solver)
      : formulation_(formulation), model_(model), ansatz_(ansatz), stopping_(stopping), solver_(solver),
        constants_(energy_constants(formulation, model)), ball_(ball_constants(formulation, model)) {}

  /// Throws Unproven if there is no reconstruction with a finite majorant.
  ErrorBounds run() {
    reference::HpMesh hp_mesh(formulation_, reference::refinement_limits(formulation_));
    reference::resolve_data(hp_mesh, formulation_);
    const bool may_choose_degree = !formulation_.problem.file.discretization.degree;
    while (may_choose_degree && hp_mesh.degree() > effort::min_degree &&
           hp_mesh.predicted_dofs(hp_mesh.degree()) > effort::max_first_dofs)
      hp_mesh.set_degree(hp_mesh.degree() - 1);
    const std::optional<std::string> failure = failure_of([&] { adapt(hp_mesh); });
    if (!best_ || !std::isfinite(best_error_.energy))
      throw enclosure::Unproven(failure.value_or("the data may be unbounded"));
    // The tolerance must come from the reconstruction that is used. If that is far larger than the solution,
    // then so is E.
    dirichlet_continuity_ = check_dirichlet_continuity(formulation_, best_->scale());
    ErrorBounds bounds;
    bounds.refinement_failure = failure;
    if (has_uniform_bound())
      bounds.uniform = attempt([&] { return enclose_uniform_error(); });
    else
      bounds.uniform = Absence{ball_.reason()};
    bounds.energy = attempt([&] { return enclose_energy_error(); });
    return bounds;
  }

private:
  [[nodiscard]] bool has_uniform_bound() const { return ball_ || formulation_.dim() == 1; }
  /// The lambda of energy_constants.h, about.
  [[nodiscard]] double eigenvalue() const { return std::pow(constants_.friedrichs, -2); }

  /// For a distance. It need not be known more closely than the 2 E that the triangle inequality adds.
  [[nodiscard]] enclosure::Stopping distance_stopping(const enclosure::Stopping& time,
                                                      double reconstruction_error) const {
    return {.gap = 1 + (stopping_.gap - 1) * effort::distance_width(formulation_.dim()),
            .deadline = time.deadline,
            .slack = 2 * reconstruction_error + stopping_.slack};
  }

  [[nodiscard]] ProvenBound enclose_uniform_error() const {
    const enclosure::EnclosedFormula difference(ansatz_, {unknown() - Reconstruction::value()});
    const auto rows = [&](const enclosure::EnclosedGeometry& cell) {
      return best_->enclose(difference, cell);
    };
    const enclosure::Enclosure distance = enclosure::enclose_supremum(
        formulation_.coarse_mesh(), best_->active_cells(), rows,
        distance_stopping(stopping_.part(effort::search_time_parts), best_error_.uniform));
    ProvenBound bound{widened(distance, best_error_.uniform), constants_.hypotheses};
    if (ball_)
      append(bound.hypotheses, ball_->hypotheses);
    bound.hypotheses.push_back(dirichlet_continuity_);
    return bound;
  }

  [[nodiscard]] ProvenBound enclose_energy_error() const {
    const double max_jump =
        std::max(effort::jump_of_goal * goal_.energy, effort::jump_of_solution * best_->scale());
    const NetworkContinuity continuity = prove_network_continuity(
        formulation_.coarse_mesh(), ansatz_, max_jump, stopping_.part(effort::search_time_parts));
    const enclosure::Enclosure distance =
        energy_distance(formulation_, model_, *best_, ansatz_, continuity.correction,
                        distance_stopping(stopping_, best_error_.energy));
    ProvenBound bound{widened(distance, best_error_.energy), constants_.hypotheses};
    append(bound.hypotheses, {dirichlet_continuity_, continuity.hypothesis});
    return bound;
  }

  /// E, from the terms of each cell. A bound that does not hold is infinite.
  [[nodiscard]] ByNorm reconstruction_error(const std::vector<MajorantTerms>& terms) const {
    MajorantTerms sum;
    for (const MajorantTerms& on_cell : terms)
      sum.add(on_cell);
    const double energy = sum.energy_bound(constants_);
    double uniform = rounded_up(constants_.embedding * energy);
    if (ball_) {
      const double from_flux = ball_->from_flux(sum.max_flux, rounded_up(std::sqrt(sum.flux)));
      uniform = std::fmin(uniform, rounded_up(ball_->from_l2 * std::sqrt(sum.source) + from_flux));
    }
    return {.energy = energy, .uniform = uniform};
  }

  /// What E should be: a fraction of the network's error, as estimated at a few points of this rank's part
  /// of a solution. It only steers the work.
  [[nodiscard]] ByNorm goal_for(const fem::PiecewisePolynomial& solution) const {
    const int dim = formulation_.dim();
    const problem::Formula network(ansatz_, with_partials({unknown()}, dim, 1));
    std::vector<double> squared_energies(solution.active_cells.size());
    std::vector<double> maxima(solution.active_cells.size());
    parallel::for_each_together(count(maxima), [&](int cell) {
      const mesh::MappedPoints at = mesh::mapped_quadrature(
          formulation_.coarse_mesh(), solution.active_cells[cell], inset_lobatto(effort::n_estimate_points));
      const Table error = network(at) - solution.on(cell, at, 1).table;
      for (int q = 0; q < at.size(); ++q) {
        maxima[cell] = std::max(maxima[cell], std::abs(error[0][q]));
        for (int row = 0; row <= dim; ++row) {
          const double weight = row > 0 ? constants_.diffusion : effort::value_weight * eigenvalue();
          squared_energies[cell] += at.JxW[q] * std::pow(error[row][q], 2) * weight;
        }
      }
    });
    const double squared_energy =
        parallel::sum(std::accumulate(squared_energies.begin(), squared_energies.end(), 0.0));
    const double maximum = parallel::max(maxima.empty() ? 0 : std::ranges::max(maxima));
    const double fraction = (stopping_.gap - 1) * effort::reconstruction_width(dim);
    return {.energy = fraction * std::sqrt(squared_energy), .uniform = fraction * maximum};
  }

  /// Solves and reconstructs. Sets `goal_`. The first time it checks the Dirichlet values, so as to give up
  /// early.
  std::unique_ptr<const Reconstruction> reconstruct(const fem::Triangulation& triangulation, int degree) {
    fem::PiecewisePolynomial solution;
    try {
      solution = solver_(formulation_, triangulation, degree);
    } catch (const ComputationError& error) {
      throw enclosure::Unproven(fmt::format("no auxiliary solution was found ({})", error.what()));
    }
    auto reconstruction = std::make_unique<const Reconstruction>(
        formulation_, fem::gathered(solution, formulation_.dim(), degree), eigenvalue());
    if (!best_)
      check_dirichlet_continuity(formulation_, reconstruction->scale());
    goal_ = goal_for(solution);
    return reconstruction;
  }

  /// The refinement loop. It keeps `best_` up to date, so that a step may fail.
  void adapt(reference::HpMesh& hp_mesh) {
    const auto deadline = stopping_.part(effort::refinement_time_parts).deadline;
    double last_error = HUGE_VAL;
    int idle_steps = 0;
    while (idle_steps < effort::max_idle_steps) {
      const auto start = std::chrono::steady_clock::now();
      std::unique_ptr<const Reconstruction> reconstruction =
          reconstruct(hp_mesh.triangulation(), hp_mesh.degree());
      const std::vector<MajorantTerms> terms = majorant_terms(
          formulation_, model_, constants_, *reconstruction, goal_.energy / effort::majorant_precision);
      const ByNorm error = reconstruction_error(terms);
      show_progress(fmt::format(
          "Reconstruction of degree {} on {} cells: off by at most {:.1e} in energy and "
          "{:.1e} in value; wanted {:.1e} and {:.1e}",
          hp_mesh.degree(), terms.size(), error.energy, error.uniform, goal_.energy, goal_.uniform));
      const reference::Marks marks = mark_cells(hp_mesh, *reconstruction, terms, constants_);
      if (!best_ || error.energy < best_error_.energy) {
        best_ = std::move(reconstruction);
        best_error_ = error;
      }
      if (error.energy <= goal_.energy && (error.uniform <= goal_.uniform || !has_uniform_bound()))
        return;
      const auto now = std::chrono::steady_clock::now();
      if (parallel::any(now + effort::cost_growth * (now - start) > deadline))
        return;

      const double gain = last_error / error.energy;
      last_error = error.energy;
      idle_steps = gain > effort::min_gain ? 0 : idle_steps + 1;
      if (!try_refine(hp_mesh, marks, gain))
        return;
    }
  }

  const forms::Formulation& formulation_;
  const ScalarModel& model_;
  const problem::Ansatz& ansatz_;
  enclosure::Stopping stopping_;
  const AuxiliarySolver& solver_;
  EnergyConstants constants_;
  Expected<BallConstants> ball_;
  enclosure::Hypothesis dirichlet_continuity_;
  /// The reconstruction with the smallest majorant so far, and its E.
  std::unique_ptr<const Reconstruction> best_;
  ByNorm best_error_;
  ByNorm goal_;
};

} // namespace

fem::PiecewisePolynomial auxiliary_solution(const forms::Formulation& formulation,
                                            const fem::Triangulation& triangulation, int degree) {
  return fem::solve_on(formulation, triangulation, degree).fields;
}

ErrorBounds bound_errors(const forms::Formulation& formulation, const ScalarModel& model,
                         const problem::Ansatz& ansatz, const enclosure::Stopping& stopping,
                         const AuxiliarySolver& solver) {
  const Expected<ErrorBounds> bounds =
      attempt([&] { return ErrorEncloser(formulation, model, ansatz, stopping, solver).run(); });
  if (!bounds)
    return {.energy = Absence{bounds.reason()}, .uniform = Absence{bounds.reason()}};
  return *bounds;
}

} // namespace pinncheck::proof
