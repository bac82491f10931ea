#include "proof/error_bounds.h"

#include "expression/calculus.h"
#include "fem/solution.h"
#include "measure/integrate.h"
#include "proof/attempt.h"
#include "proof/majorant.h"
#include "reference/first_mesh.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

/// A figure in the energy norm, and one in the largest value.
struct Pair {
  double energy = HUGE_VAL;
  double uniform = HUGE_VAL;
};

enclosure::Enclosure widened(enclosure::Enclosure distance, double by) {
  distance.lower = std::max(0.0, (Interval(distance.lower) - by).lower);
  distance.upper = rounded_up(distance.upper + by);
  return distance;
}

class Bounder {
public:
  Bounder(const forms::Formulation& formulation, const ScalarModel& model, const problem::Ansatz& ansatz,
          const enclosure::Stopping& stopping, const AuxiliarySolver& solver)
      : formulation_(formulation), model_(model), ansatz_(ansatz), stopping_(stopping), solver_(solver),
        constants_(energy_constants(formulation, model)), limits_(reference::refinement_limits(formulation)),
        triangulation_(formulation.coarse_mesh(), formulation.form.blocks), degree_(limits_.first_degree) {
    result_.hypotheses = constants_.hypotheses;
    try {
      ball_ = ball_constants(formulation, model);
      append(result_.hypotheses, ball_->hypotheses);
    } catch (const enclosure::Unproven& reason) {
      result_.no_uniform = formulation.dim() == 1 ? "" : reason.what();
    }
    reference::resolve_data(triangulation_, formulation, limits_);
  }

  ErrorBounds run() {
    const std::string failure = failure_of([&] { adapt(stopping_.part(2)); });
    if (!best_ || !std::isfinite(bound_.energy))
      throw enclosure::Unproven(failure.empty() ? "the data may be unbounded" : failure);
    result_.no_refinement = failure;
    if (result_.no_uniform.empty())
      result_.no_uniform = failure_of([&] { enclose_uniform_error(*best_); });
    result_.no_energy = failure_of([&] { enclose_energy_error(*best_); });
    return result_;
  }

private:
  /// For the network's distance from the surrogate.
  [[nodiscard]] double gap() const { return 1 + (stopping_.gap - 1) * (formulation_.dim() == 3 ? 4 : 0.5); }

  void enclose_uniform_error(const Reconstruction& reconstruction) {
    const enclosure::EnclosedFormula error(ansatz_, {field(0) - Reconstruction::value()});
    const auto rows = [&](const enclosure::EnclosedGeometry& patch) {
      return reconstruction.enclose(error, patch);
    };
    const enclosure::Stopping stopping{gap(), stopping_.part(3).deadline,
                                       2 * bound_.uniform + stopping_.slack};
    result_.uniform = widened(enclosure::enclose_supremum(formulation_.coarse_mesh(),
                                                          reconstruction.active_cells(), rows, stopping),
                              bound_.uniform);
  }

  void enclose_energy_error(const Reconstruction& reconstruction) {
    const double negligible = std::max(1e-3 * goal_.energy, 1e-11 * reconstruction.scale());
    const W1InfinityBound jumps =
        lift_jumps(formulation_.coarse_mesh(), ansatz_, negligible, stopping_.part(3), result_.hypotheses);
    const enclosure::Stopping stopping{gap(), stopping_.deadline, 2 * bound_.energy + stopping_.slack};
    result_.energy = widened(energy_distance(formulation_, model_, reconstruction, ansatz_, jumps, stopping),
                             bound_.energy);
  }

  /// A share of the network's error, by sampling. It only steers the work.
  [[nodiscard]] Pair goal_for(const fem::PiecewisePolynomial& fields) const {
    const int dim = formulation_.dim();
    const problem::Formula network(ansatz_, with_partials({field(0)}, dim, 1));
    std::vector<Pair> parts(fields.active_cells.size(), {0, 0});
    parallel::for_each_together(count(parts), [&](int leaf) {
      const mesh::MappedPoints at =
          mesh::mapped_quadrature(formulation_.coarse_mesh(), fields.active_cells[leaf], inset_lobatto(4));
      const Table error = network(at) - fields.on(leaf, at, 1).table;
      for (int q = 0; q < at.size(); ++q) {
        parts[leaf].uniform = std::max(parts[leaf].uniform, std::abs(error[0][q]));
        for (int row = 0; row <= dim; ++row)
          parts[leaf].energy +=
              at.JxW[q] * std::pow(error[row][q], 2) * (row > 0 ? constants_.diffusion : 0.1 * stiffness());
      }
    });
    Pair all{0, 0};
    for (const Pair& part : parts)
      all = {all.energy + part.energy, std::max(all.uniform, part.uniform)};
    const double share = (stopping_.gap - 1) * (dim == 3 ? 2 : 0.5);
    return {share * std::sqrt(parallel::sum(all.energy)), share * parallel::max(all.uniform)};
  }

  [[nodiscard]] double stiffness() const { return std::pow(constants_.friedrichs, -2); }

  [[nodiscard]] Pair bounds_from(const MajorantTerms& defects) const {
    Pair bound{defects.energy_bound(constants_)};
    bound.uniform = rounded_up(constants_.embedding * bound.energy);
    if (ball_)
      bound.uniform =
          std::fmin(bound.uniform,
                    rounded_up(ball_->from_l2 * std::sqrt(defects.source) +
                               ball_->from_flux(defects.largest_flux, rounded_up(std::sqrt(defects.flux)))));
    return bound;
  }

  [[nodiscard]] fem::PiecewisePolynomial solve() const {
    try {
      return solver_(formulation_, triangulation_, degree_);
    } catch (const ComputationError& error) {
      throw enclosure::Unproven(fmt::format("no auxiliary solution was found ({})", error.what()));
    }
  }

  void adapt(const enclosure::Stopping& stopping) {
    constexpr int patience = 3;
    double before = HUGE_VAL;
    for (int idle = 0; idle < patience;) {
      const auto start = std::chrono::steady_clock::now();
      const fem::PiecewisePolynomial own = solve();
      auto reconstruction = std::make_unique<const Reconstruction>(
          formulation_, fem::gathered(own, formulation_.dim(), degree_), stiffness());
      if (!best_)
        result_.hypotheses.push_back(check_continuous_values(formulation_, reconstruction->scale()));
      goal_ = goal_for(own);
      const std::vector<MajorantTerms> defects =
          majorant_terms(formulation_, model_, constants_, *reconstruction, goal_.energy / 3);
      MajorantTerms sum;
      for (const MajorantTerms& part : defects)
        sum.add(part);
      const Pair bound = bounds_from(sum);
      show_progress(fmt::format("Surrogate of degree {} on {} cells: off by at most {:.1e} in energy and "
                                "{:.1e} in value; wanted {:.1e} and {:.1e}",
                                degree_, defects.size(), bound.energy, bound.uniform, goal_.energy,
                                goal_.uniform));
      const std::vector<bool> marked = marks(*reconstruction, defects);
      const double gain = before / bound.energy;
      idle = gain > 1.15 ? 0 : idle + 1;
      before = bound.energy;
      if (!best_ || bound.energy < bound_.energy)
        std::tie(best_, bound_) = std::pair{std::move(reconstruction), bound};
      const bool is_met =
          bound.energy <= goal_.energy && (bound.uniform <= goal_.uniform || !result_.no_uniform.empty());
      const auto now = std::chrono::steady_clock::now();
      if (is_met || parallel::any(now + 3 * (now - start) > stopping.deadline) || !refine(marked, gain))
        break;
    }
  }

  /// Of this rank's leaves: those that make up most of the bound, and those that miss the given values most.
  [[nodiscard]] std::vector<bool> marks(const Reconstruction& reconstruction,
                                        const std::vector<MajorantTerms>& defects) const {
    const fem::ActiveCellIndex index(reconstruction.active_cells());
    const double worst = *std::max_element(reconstruction.misfits().begin(), reconstruction.misfits().end());
    std::vector<double> indicators;
    for (const mesh::Subcell& leaf : triangulation_.active_cells())
      indicators.push_back(std::pow(defects[index.holding(leaf)].energy_bound(constants_), 2));
    const double threshold = measure::doerfler_threshold(indicators, 0.9);
    std::vector<bool> marked;
    for (const mesh::Subcell& leaf : triangulation_.active_cells()) {
      const double misfit = reconstruction.misfits()[index.holding(leaf)];
      marked.push_back(indicators[marked.size()] >= threshold ||
                       (misfit > worst / 8 && misfit * leaf.size > 1e-9 * reconstruction.scale()));
    }
    return marked;
  }

  /// Raises the degree for as long as that gains much, and else halves the marked leaves.
  bool refine(const std::vector<bool>& marked, double gain) {
    const auto leaves = static_cast<double>(triangulation_.n_global_active_cells());
    if (gain > 2.5 && degree_ < std::min(limits_.highest_degree, 6) &&
        limits_.predicted_dofs(leaves, degree_ + 1) <= limits_.max_dofs) {
      ++degree_;
      return true;
    }
    const double chosen = parallel::sum(static_cast<double>(std::count(marked.begin(), marked.end(), true)));
    if (limits_.predicted_dofs(leaves + chosen * ((1 << formulation_.dim()) - 1), degree_) > limits_.max_dofs)
      return false;
    triangulation_.refine(marked);
    triangulation_.rebalance();
    return true;
  }

  const forms::Formulation& formulation_;
  const ScalarModel& model_;
  const problem::Ansatz& ansatz_;
  enclosure::Stopping stopping_;
  const AuxiliarySolver& solver_;
  EnergyConstants constants_;
  std::optional<BallConstants> ball_;
  reference::RefinementLimits limits_;
  fem::Triangulation triangulation_;
  int degree_;
  std::unique_ptr<const Reconstruction> best_;
  /// On the error of the best surrogate, and what it should be.
  Pair bound_;
  Pair goal_;
  ErrorBounds result_;
};

} // namespace

fem::PiecewisePolynomial auxiliary_solution(const forms::Formulation& formulation,
                                            const fem::Triangulation& triangulation, int degree) {
  return fem::solve_on(formulation, triangulation, degree).fields;
}

ErrorBounds bound_errors(const forms::Formulation& formulation, const ScalarModel& model,
                         const problem::Ansatz& ansatz, const enclosure::Stopping& stopping,
                         const AuxiliarySolver& solver) {
  return Bounder(formulation, model, ansatz, stopping, solver).run();
}

} // namespace pinncheck::proof
