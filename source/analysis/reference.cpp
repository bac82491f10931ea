#include "analysis/reference.h"

#include "analysis/first_mesh.h"
#include "analysis/integrate.h"
#include "analysis/solvability.h"
#include "expression/calculus.h"
#include "fem/newton.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck {
namespace {

constexpr int most_cycles = 45;
/// While each degree gains at least this factor, the next degree is the cheapest way on.
constexpr double smooth_ratio = 0.35;

class Refiner {
public:
  Refiner(const Problem& problem, const Regularity& regularity, const Measures& measures)
      : problem_(problem), regularity_(regularity), measures_(measures), budget_(make_budget(problem)),
        forest_(std::make_shared<Forest>(problem.domain, problem.form.blocks)),
        estimator_(problem, regularity, measures), degree_(budget_.first_degree) {
    prepare_mesh(*forest_, problem, regularity, measures, budget_);
  }

  Reference run(const Goals& goals) {
    Reference reference{forest_};
    while (true) {
      solve_levels();
      check_balance(problem_, levels_);
      differences_ = compare_levels(problem_, measures_, levels_, regularity_.value_jumps.empty());
      accuracy_ = estimator_.estimate(levels_, differences_);
      allowed_ = goals(levels_.back(), accuracy_);
      read_probe();
      reference.history.push_back(report());
      if (is_regular_ && unmet().empty())
        break;
      if (count(reference.history) == most_cycles || !advance()) {
        reference.shortfall = fmt::format("it stopped at {} unknowns; {}", levels_.back().unknowns,
                                          budget_.is_set_by_memory ? "more would not fit in the memory"
                                                                   : "raise the cap with --max-unknowns");
        break;
      }
    }
    conclude(reference);
    return reference;
  }

private:
  [[nodiscard]] Solution solve(int degree, const FieldFunction& start) const {
    show_progress(
        fmt::format("Reference: solving with degree {} on {} cells", degree, forest_->count_leaves()));
    const bool is_piecewise =
        any_has(problem_.form.strong, uses::branch) ||
        std::any_of(problem_.boundary.rules.begin(), problem_.boundary.rules.end(),
                    [](const FaceRule& rule) { return any_has(rule.flux, uses::branch); });
    const bool wants_probe = degree >= degree_ - 1 && (!is_regular_ || problem_.dim() < 3);
    return solve_on(problem_, *forest_, degree, {start, true, wants_probe, is_piecewise && degree % 2 == 1});
  }

  /// Solves at the degrees that are missing. A nonlinear problem starts from the best solution so far.
  void complete_levels() {
    if (levels_.empty() && start_) {
      levels_.push_back(solve(degree_, start_));
      start_ = as_function(levels_.back().fields);
      for (int degree = degree_ - 1; degree >= lowest(); --degree)
        levels_.insert(levels_.begin(), solve(degree, start_));
    }
    for (int degree = levels_.empty() ? lowest() : levels_.back().degree + 1; degree <= degree_; ++degree) {
      levels_.push_back(solve(degree, start_));
      if (!problem_.is_linear)
        start_ = as_function(levels_.back().fields);
    }
    std::erase_if(levels_, [&](const Solution& level) { return level.degree < lowest(); });
  }

  /// Newton's method may fail only because the mesh is too coarse. It gets finer ones for as long as that
  /// helps.
  void solve_levels() {
    for (double reached = -1;;)
      try {
        return complete_levels();
      } catch (const SingularMatrix&) {
        throw singular_problem(problem_);
      } catch (const NoConvergence& failure) {
        const double finer =
            budget_.unknowns(static_cast<double>(forest_->count_leaves() << problem_.dim()), degree_);
        if (failure.share < 1.1 * reached + 1e-3 || finer > budget_.most_unknowns / 2)
          throw ComputationError(fmt::format("{}: {}", problem_.file.path.string(), failure.what()));
        reached = failure.share;
        levels_.clear();
        start_ = {};
        forest_->refine_all();
        forest_->rebalance();
      }
  }

  [[nodiscard]] int lowest() const { return std::max(budget_.lowest_degree, degree_ - 2); }

  void read_probe() {
    const Solution& lower = levels_[count(levels_) - 2];
    if (!levels_.back().probe || !lower.probe)
      return;
    probe_ = compare_fields(problem_, *levels_.back().probe, *lower.probe);
    is_regular_ = total(probe_, 1, Part::value) <= 0.1 * total(probe_, 0, Part::value);
  }

  [[nodiscard]] Cycle report() const {
    const double size = over_fields(problem_, measures_, accuracy_, &Accuracy::size);
    const Cycle cycle{levels_.back().unknowns, degree_,
                      size == 0 ? 0 : over_fields(problem_, measures_, accuracy_, &Accuracy::error) / size};
    std::string text = fmt::format("Reference: degree {}, {} unknowns, relative L2 error {:.1e}", degree_,
                                   cycle.unknowns, cycle.error);
    for (const int m : unmet())
      text += fmt::format("; {} at {:.2g} times its goal, ratio {:.2f}", measures_.name(m),
                          accuracy_[m].error / allowed_[m], accuracy_[m].ratio);
    show_progress(text);
    return cycle;
  }

  /// The measures that a finer reference must and can improve.
  [[nodiscard]] std::vector<int> unmet() const {
    std::vector<int> list;
    for (int m = 0; m < measures_.size(); ++m) {
      const Accuracy& own = accuracy_[m];
      if (std::isfinite(allowed_[m]) &&
          (own.is_open || (own.absence.empty() && !own.at_rounding && own.error > allowed_[m])))
        list.push_back(m);
    }
    return list;
  }

  bool advance() {
    const std::vector<int> list = unmet();
    const bool is_smooth = std::all_of(list.begin(), list.end(), [&](int m) {
      return accuracy_[m].ratio < smooth_ratio || levels_.size() < 3 || forest_->is_uniform();
    });
    return (is_smooth && raise_degree()) || refine(list) || raise_degree();
  }

  bool raise_degree() {
    const double growth = std::pow((degree_ + 1.0) / degree_, problem_.dim());
    if (degree_ == budget_.highest_degree ||
        static_cast<double>(levels_.back().unknowns) * growth > budget_.most_unknowns)
      return false;
    ++degree_;
    return true;
  }

  /// The leaves that make up `share` of each unmet measure's difference, and of what drives them all.
  [[nodiscard]] std::vector<bool> marks(const std::vector<int>& list, double share) const {
    const std::vector<Patch>& leaves = forest_->leaves();
    std::vector<bool> marked(leaves.size());
    const auto mark = [&](const double* first, double least) {
      std::vector<double> indicators(first, first + leaves.size());
      for (int leaf = 0; leaf < count(leaves); ++leaf)
        indicators[leaf] *= forest_->can_refine(leaves[leaf]) ? 1 : 0;
      const double threshold = std::max(least, bulk_threshold(indicators, share));
      for (int leaf = 0; leaf < count(leaves); ++leaf)
        marked[leaf] = marked[leaf] || indicators[leaf] >= threshold;
    };
    if (std::any_of(list.begin(), list.end(), [&](int m) { return !accuracy_[m].is_open; }))
      mark(differences_.drive.data(), 0);
    if (!is_regular_)
      mark(probe_[1], 0);
    for (const int m : list) {
      // A leaf whose own difference meets the goal does not hold up a largest value.
      const bool is_local = measures_.all()[m].part == Part::largest && !accuracy_[m].is_open;
      const double met = total(differences_.latest, m, Part::largest) * allowed_[m] / accuracy_[m].error;
      mark(differences_.latest[m], is_local ? met * met / 4 : 0);
    }
    return marked;
  }

  bool refine(const std::vector<int>& list) {
    const auto leaves = static_cast<double>(forest_->count_leaves());
    for (const double share : {0.9, 0.6}) {
      const std::vector<bool> marked = marks(list, share);
      const double chosen =
          parallel::sum(static_cast<double>(std::count(marked.begin(), marked.end(), true)));
      const double growth = 1 + ((1 << problem_.dim()) - 1) *
                                    (forest_->is_uniform() ? 1 : std::min(1.0, 1.2 * chosen / leaves));
      if (chosen == 0 || static_cast<double>(levels_.back().unknowns) * growth > budget_.most_unknowns)
        continue;
      forest_->refine(marked);
      // A start for Newton's method lies with the ranks that own the coarser leaves.
      if (problem_.is_linear)
        forest_->rebalance();
      levels_.clear();
      return true;
    }
    return false;
  }

  void conclude(Reference& reference) {
    if (!is_regular_ && problem_.is_linear &&
        total(probe_, 1, Part::value) > 0.5 * total(probe_, 0, Part::value))
      throw ComputationError(fmt::format("{} Or its waves are too short for {} unknowns.",
                                         singular_problem(problem_).what(), levels_.back().unknowns));
    if (!reference.shortfall.empty() && (reference.history.back().error > 1 || !is_regular_))
      throw ComputationError(fmt::format("{}: the reference does not converge: {}.",
                                         problem_.file.path.string(), reference.shortfall));
    for (int m = 0; m < measures_.size(); ++m) {
      Accuracy& own = accuracy_[m];
      if (!own.absence.empty() || own.error <= allowed_[m])
        continue;
      if (own.at_rounding && reference.shortfall.empty())
        reference.shortfall = "it reached the limit of double precision";
      if (!own.at_rounding && own.error > own.size && own.error > 100 * allowed_[m])
        own.absence = "the reference does not resolve it within the cap on the unknowns";
    }
    reference.solution = std::move(levels_.back());
    reference.accuracy = accuracy_;
  }

  const Problem& problem_;
  const Regularity& regularity_;
  const Measures& measures_;
  Budget budget_;
  std::shared_ptr<Forest> forest_;
  Estimator estimator_;
  int degree_;
  std::vector<Solution> levels_;
  FieldFunction start_;
  Differences differences_;
  std::vector<Accuracy> accuracy_;
  std::vector<double> allowed_;
  Table probe_;
  bool is_regular_ = false;
};

} // namespace

Reference compute_reference(const Problem& problem, const Regularity& regularity, const Measures& measures,
                            const Goals& goals) {
  if (!problem.obstacle.empty())
    throw ComputationError(problem.obstacle);
  return Refiner(problem, regularity, measures).run(goals);
}

double over_fields(const Problem& problem, const Measures& measures, const std::vector<Accuracy>& accuracy,
                   double Accuracy::*member) {
  double sum = 0;
  for (int f = 0; f < count(problem.fields()); ++f)
    if (const Accuracy& own = accuracy[measures.find(f, Part::value)]; own.absence.empty())
      sum += own.*member * own.*member;
  return std::sqrt(sum);
}

} // namespace pinncheck
