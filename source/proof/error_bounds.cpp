#include "proof/error_bounds.h"

#include "analysis/first_mesh.h"
#include "analysis/integrate.h"
#include "expression/calculus.h"
#include "fem/solution.h"
#include "proof/attempt.h"
#include "proof/majorant.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck {
namespace {

/// A figure in the energy norm, and one in the largest value.
struct Pair {
  double energy = HUGE_VAL;
  double uniform = HUGE_VAL;
};

Enclosure widened(Enclosure distance, double by) {
  distance.lower = std::max(0.0, (Interval(distance.lower) - by).lower);
  distance.upper = rounded_up(distance.upper + by);
  return distance;
}

class Bounder {
public:
  Bounder(const Problem& problem, const ScalarModel& model, const Ansatz& ansatz, const Stopping& stopping,
          const AuxiliarySolver& solver)
      : problem_(problem), model_(model), ansatz_(ansatz), stopping_(stopping), solver_(solver),
        constants_(energy_constants(problem, model)), budget_(make_budget(problem)),
        forest_(problem.domain, problem.form.blocks), degree_(budget_.first_degree) {
    result_.hypotheses = constants_.hypotheses;
    try {
      ball_ = ball_constants(problem, model);
      append(result_.hypotheses, ball_->hypotheses);
    } catch (const Unproven& reason) {
      result_.no_uniform = problem.dim() == 1 ? "" : reason.what();
    }
    resolve_data(forest_, problem, budget_);
  }

  ErrorBounds run() {
    const std::string failure = failure_of([&] { adapt(stopping_.part(2)); });
    if (!best_ || !std::isfinite(bound_.energy))
      throw Unproven(failure.empty() ? "the data may be unbounded" : failure);
    result_.no_refinement = failure;
    if (result_.no_uniform.empty())
      result_.no_uniform = failure_of([&] { enclose_uniform_error(*best_); });
    result_.no_energy = failure_of([&] { enclose_energy_error(*best_); });
    return result_;
  }

private:
  /// For the network's distance from the surrogate.
  [[nodiscard]] double gap() const { return 1 + (stopping_.gap - 1) * (problem_.dim() == 3 ? 4 : 0.5); }

  void enclose_uniform_error(const Surrogate& surrogate) {
    const EnclosedFormula error(ansatz_, {field(0) - Surrogate::value()});
    const auto rows = [&](const EnclosedPatch& patch) { return surrogate.enclose(error, patch); };
    const Stopping stopping{gap(), stopping_.part(3).deadline, 2 * bound_.uniform + stopping_.slack};
    result_.uniform =
        widened(enclose_supremum(problem_.domain, surrogate.leaves(), rows, stopping), bound_.uniform);
  }

  void enclose_energy_error(const Surrogate& surrogate) {
    const double negligible = std::max(1e-3 * goal_.energy, 1e-11 * surrogate.scale());
    const Allowance jumps =
        lift_jumps(problem_.domain, ansatz_, negligible, stopping_.part(3), result_.hypotheses);
    const Stopping stopping{gap(), stopping_.deadline, 2 * bound_.energy + stopping_.slack};
    result_.energy =
        widened(energy_distance(problem_, model_, surrogate, ansatz_, jumps, stopping), bound_.energy);
  }

  /// A share of the network's error, by sampling. It only steers the work.
  [[nodiscard]] Pair goal_for(const Piecewise& fields) const {
    const int dim = problem_.dim();
    const Formula network(ansatz_, with_partials({field(0)}, dim, 1));
    std::vector<Pair> parts(fields.leaves.size(), {0, 0});
    parallel::for_each_together(count(parts), [&](int leaf) {
      const Sample at = sample(problem_.domain, fields.leaves[leaf], inset_lobatto(4));
      const Table error = network(at) - fields.on(leaf, at, 1).table;
      for (int q = 0; q < at.size(); ++q) {
        parts[leaf].uniform = std::max(parts[leaf].uniform, std::abs(error[0][q]));
        for (int row = 0; row <= dim; ++row)
          parts[leaf].energy += at.weight[q] * std::pow(error[row][q], 2) *
                                (row > 0 ? constants_.diffusion : 0.1 * stiffness());
      }
    });
    Pair all{0, 0};
    for (const Pair& part : parts)
      all = {all.energy + part.energy, std::max(all.uniform, part.uniform)};
    const double share = (stopping_.gap - 1) * (dim == 3 ? 2 : 0.5);
    return {share * std::sqrt(parallel::sum(all.energy)), share * parallel::max(all.uniform)};
  }

  [[nodiscard]] double stiffness() const { return std::pow(constants_.friedrichs, -2); }

  [[nodiscard]] Pair bounds_from(const Defects& defects) const {
    Pair bound{defects.energy_bound(constants_)};
    bound.uniform = rounded_up(constants_.embedding * bound.energy);
    if (ball_)
      bound.uniform =
          std::fmin(bound.uniform,
                    rounded_up(ball_->from_l2 * std::sqrt(defects.source) +
                               ball_->from_flux(defects.largest_flux, rounded_up(std::sqrt(defects.flux)))));
    return bound;
  }

  [[nodiscard]] Piecewise solve() const {
    try {
      return solver_(problem_, forest_, degree_);
    } catch (const ComputationError& error) {
      throw Unproven(fmt::format("no auxiliary solution was found ({})", error.what()));
    }
  }

  void adapt(const Stopping& stopping) {
    constexpr int patience = 3;
    double before = HUGE_VAL;
    for (int idle = 0; idle < patience;) {
      const auto start = std::chrono::steady_clock::now();
      const Piecewise own = solve();
      auto surrogate =
          std::make_unique<const Surrogate>(problem_, gathered(own, problem_.dim(), degree_), stiffness());
      if (!best_)
        result_.hypotheses.push_back(check_continuous_values(problem_, surrogate->scale()));
      goal_ = goal_for(own);
      const std::vector<Defects> defects =
          defects_of(problem_, model_, constants_, *surrogate, goal_.energy / 3);
      Defects sum;
      for (const Defects& part : defects)
        sum.add(part);
      const Pair bound = bounds_from(sum);
      show_progress(fmt::format("Surrogate of degree {} on {} cells: off by at most {:.1e} in energy and "
                                "{:.1e} in value; wanted {:.1e} and {:.1e}",
                                degree_, defects.size(), bound.energy, bound.uniform, goal_.energy,
                                goal_.uniform));
      const std::vector<bool> marked = marks(*surrogate, defects);
      const double gain = before / bound.energy;
      idle = gain > 1.15 ? 0 : idle + 1;
      before = bound.energy;
      if (!best_ || bound.energy < bound_.energy)
        std::tie(best_, bound_) = std::pair{std::move(surrogate), bound};
      const bool is_met =
          bound.energy <= goal_.energy && (bound.uniform <= goal_.uniform || !result_.no_uniform.empty());
      const auto now = std::chrono::steady_clock::now();
      if (is_met || parallel::any(now + 3 * (now - start) > stopping.deadline) || !refine(marked, gain))
        break;
    }
  }

  /// Of this rank's leaves: those that make up most of the bound, and those that miss the given values most.
  [[nodiscard]] std::vector<bool> marks(const Surrogate& surrogate,
                                        const std::vector<Defects>& defects) const {
    const LeafIndex index(surrogate.leaves());
    const double worst = *std::max_element(surrogate.misfits().begin(), surrogate.misfits().end());
    std::vector<double> indicators;
    for (const Patch& leaf : forest_.leaves())
      indicators.push_back(std::pow(defects[index.holding(leaf)].energy_bound(constants_), 2));
    const double threshold = bulk_threshold(indicators, 0.9);
    std::vector<bool> marked;
    for (const Patch& leaf : forest_.leaves()) {
      const double misfit = surrogate.misfits()[index.holding(leaf)];
      marked.push_back(indicators[marked.size()] >= threshold ||
                       (misfit > worst / 8 && misfit * leaf.size > 1e-9 * surrogate.scale()));
    }
    return marked;
  }

  /// Raises the degree for as long as that gains much, and else halves the marked leaves.
  bool refine(const std::vector<bool>& marked, double gain) {
    const auto leaves = static_cast<double>(forest_.count_leaves());
    if (gain > 2.5 && degree_ < std::min(budget_.highest_degree, 6) &&
        budget_.unknowns(leaves, degree_ + 1) <= budget_.most_unknowns) {
      ++degree_;
      return true;
    }
    const double chosen = parallel::sum(static_cast<double>(std::count(marked.begin(), marked.end(), true)));
    if (budget_.unknowns(leaves + chosen * ((1 << problem_.dim()) - 1), degree_) > budget_.most_unknowns)
      return false;
    forest_.refine(marked);
    forest_.rebalance();
    return true;
  }

  const Problem& problem_;
  const ScalarModel& model_;
  const Ansatz& ansatz_;
  Stopping stopping_;
  const AuxiliarySolver& solver_;
  EnergyConstants constants_;
  std::optional<BallConstants> ball_;
  Budget budget_;
  Forest forest_;
  int degree_;
  std::unique_ptr<const Surrogate> best_;
  /// On the error of the best surrogate, and what it should be.
  Pair bound_;
  Pair goal_;
  ErrorBounds result_;
};

} // namespace

Piecewise auxiliary_solution(const Problem& problem, const Forest& forest, int degree) {
  return solve_on(problem, forest, degree).fields;
}

ErrorBounds bound_errors(const Problem& problem, const ScalarModel& model, const Ansatz& ansatz,
                         const Stopping& stopping, const AuxiliarySolver& solver) {
  return Bounder(problem, model, ansatz, stopping, solver).run();
}

} // namespace pinncheck
