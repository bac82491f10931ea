#include "analysis/reference.h"

#include "analysis/cut_cells.h"
#include "analysis/first_mesh.h"
#include "analysis/integrate.h"
#include "analysis/solvability.h"
#include "expression/calculus.h"
#include "fem/coefficients.h"
#include "fem/flatness.h"
#include "fem/newton.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "support/text.h"

#include <fmt/format.h>

#include <utility>

namespace pinncheck {
namespace {

constexpr int most_cycles = 45;
/// While each degree gains at least this factor, the next degree is the cheapest way on.
constexpr double smooth_ratio = 0.35;
/// Differences at the level of rounding give an estimate of up to 19 times that level.
constexpr double rounding_reach = 30;
/// Errors within this factor of each other count as equal.
constexpr double same_error = 1.05;
/// Refinement stops once rounding has outweighed its gain this often.
constexpr int most_setbacks = 2;
/// What cut cells can do is added to the errors afterwards. On a line it costs little to leave room for that.
constexpr double share_beside_cuts = 0.25;

constexpr auto limit_of_precision = "it reached the limit of double precision";

/// Collective. The measures of the fields' L2 norms that a relative error makes sense for. A field has none
/// if it is nil beside what the other fields drive in it, and its error is as large as itself.
std::vector<int> sizeable_fields(const Problem& problem, const Measures& measures, const Solution& solution,
                                 const std::vector<Accuracy>& accuracy) {
  constexpr double nil = 1e-3;
  constexpr double unresolved = 0.1;
  const std::vector<double> means = largest_means(problem, solution.fields);
  std::vector<int> list;
  for (int f = 0; f < count(problem.fields()); ++f) {
    const Field& field = problem.fields()[f];
    bool is_nil = true;
    for (int c = field.first; c < field.first + field.size; ++c)
      is_nil = is_nil && means[c] <= nil * solution.amplitudes[c];
    const int m = measures.find(f, Part::value);
    if (accuracy[m].absence.empty() && accuracy[m].size > 0 &&
        !(is_nil && accuracy[m].error > unresolved * accuracy[m].size))
      list.push_back(m);
  }
  return list;
}

/// A solution that refinement may have to return to.
struct Checkpoint {
  Solution solution;
  std::vector<Accuracy> accuracy;
  /// How many refinements and cycles had been made.
  int refinements = 0;
  int cycles = 0;
};

/// One refinement of the forest. p4est cannot undo it, but it can be repeated on a new forest.
struct Refinement {
  std::vector<bool> marked;
  bool rebalances = true;
};

class Refiner {
public:
  Refiner(const Problem& problem, const Regularity& regularity, const Measures& measures)
      : problem_(problem), regularity_(regularity), measures_(measures), budget_(make_budget(problem)),
        forest_(std::make_shared<Forest>(problem.domain, problem.form.blocks)),
        estimator_(problem, regularity, measures), degree_(budget_.first_degree) {
    prepare_mesh(*forest_, problem, regularity, measures, budget_);
    if (problem.dim() == 1 && parallel::any(!find_cuts(problem, forest_->leaves()).patches.empty()))
      goal_share_ = share_beside_cuts;
  }

  Reference run(const Goals& goals) {
    Reference reference{forest_};
    while (true) {
      reference.shortfall = solve_levels();
      if (!reference.shortfall.empty()) {
        return_to_best(reference);
        break;
      }
      check_balance(problem_, levels_);
      differences_ = compare_levels(problem_, measures_, levels_, regularity_.value_jumps.empty());
      accuracy_ = estimator_.estimate(levels_, differences_);
      allowed_ = scaled(goal_share_, goals(levels_.back(), accuracy_));
      read_probe();
      reference.history.push_back(report());
      const bool is_setback = keep_if_best(reference);
      const bool is_done = (is_regular_ && unmet().empty()) || setbacks_ == most_setbacks;
      if (!is_done && count(reference.history) < most_cycles && advance())
        continue;
      if (is_setback) {
        reference.shortfall = limit_of_precision;
        return_to_best(reference);
      } else if (!is_done) {
        reference.shortfall = fmt::format("it stopped at {} unknowns; {}", levels_.back().unknowns,
                                          budget_.is_set_by_memory ? "more would not fit in the memory"
                                                                   : "raise the cap with --max-unknowns");
      }
      break;
    }
    conclude(reference);
    return reference;
  }

private:
  Solution solve(int degree, const FieldFunction& start) {
    show_progress(
        fmt::format("Reference: solving with degree {} on {} cells", degree, forest_->count_leaves()));
    const bool is_piecewise =
        any_has(problem_.form.strong, uses::branch) ||
        std::any_of(problem_.boundary.rules.begin(), problem_.boundary.rules.end(),
                    [](const FaceRule& rule) { return any_has(rule.flux, uses::branch); });
    const bool wants_probe = degree >= degree_ - 1 && (!is_regular_ || problem_.dim() < 3);
    SolveSettings settings{start, true, wants_probe, is_piecewise && degree % 2 == 1};
    settings.probe_divisors = probe_divisors_;
    Solution solution = solve_on(problem_, *forest_, degree, settings);
    if (solution.probe)
      probe_divisors_ = solution.probe_divisors;
    return solution;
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
  /// helps. Returns nothing, or why a problem that a coarser reference has solved can be taken no further.
  std::string solve_levels() {
    for (double reached = -1;;)
      try {
        complete_levels();
        return "";
      } catch (const SingularMatrix&) {
        if (!best_)
          throw singular_problem(problem_);
        return limit_of_precision;
      } catch (const OutOfMemory& failure) {
        if (!best_)
          throw ComputationError(fmt::format("{}: {}", problem_.file.path.string(), failure.what()));
        return fmt::format("it stopped at {} unknowns; more would not fit in the memory",
                           best_->solution.unknowns);
      } catch (const NoConvergence& failure) {
        const double finer =
            budget_.unknowns(static_cast<double>(forest_->count_leaves() << problem_.dim()), degree_);
        if (failure.share < 1.1 * reached + 1e-3 || finer > budget_.most_unknowns / 2)
          throw ComputationError(fmt::format("{}: {}", problem_.file.path.string(), failure.what()));
        reached = failure.share;
        levels_.clear();
        start_ = {};
        apply({std::vector<bool>(forest_->leaves().size(), true)});
      }
  }

  void apply(const Refinement& refinement) {
    forest_->refine(refinement.marked);
    if (refinement.rebalances)
      forest_->rebalance();
    refinements_.push_back(refinement);
  }

  /// The factor by which the measures of second derivatives, or all others, together miss their goals by
  /// more than at the checkpoint. It is zero if one has grown for another reason than rounding: the finer
  /// reference has then found something, and the coarser one's estimate is not to be trusted.
  [[nodiscard]] double loss_to_rounding(const Checkpoint& checkpoint, bool of_second_derivatives) const {
    double loss = 1;
    for (int m = 0; m < measures_.size(); ++m) {
      const Accuracy& latest = accuracy_[m];
      const double before = std::max(checkpoint.accuracy[m].error, allowed_[m]);
      if ((measures_.all()[m].order == 2) != of_second_derivatives || !std::isnormal(before) ||
          (!latest.absence.empty() && !latest.is_open))
        continue;
      const double growth = std::max(latest.error, allowed_[m]) / before;
      if (growth > same_error && latest.error > rounding_reach * latest.rounding)
        return 0;
      loss *= growth;
    }
    return loss;
  }

  /// Makes the latest solution the checkpoint, unless rounding has made it worse. Returns whether it has.
  bool keep_if_best(const Reference& reference) {
    if (best_) {
      const double loss = loss_to_rounding(*best_, false);
      const std::vector<int> list = unmet();
      const bool only_second_derivatives_remain =
          std::all_of(list.begin(), list.end(), [&](int m) { return measures_.all()[m].order == 2; });
      if (loss > same_error || (loss > 1 / same_error && only_second_derivatives_remain &&
                                loss_to_rounding(*best_, true) > same_error)) {
        ++setbacks_;
        return true;
      }
    }
    setbacks_ = 0;
    best_.reset();
    if (is_regular_)
      best_ = {levels_.back(), accuracy_, count(refinements_), count(reference.history)};
    return false;
  }

  void return_to_best(Reference& reference) {
    Checkpoint& best = best_.value();
    // That a norm does not exist may have shown only later.
    for (int m = 0; m < measures_.size(); ++m)
      if (!accuracy_[m].absence.empty() && accuracy_[m].error > rounding_reach * accuracy_[m].rounding)
        best.accuracy[m].absence = accuracy_[m].absence;
    accuracy_ = best.accuracy;
    levels_ = {std::move(best.solution)};
    is_regular_ = true;
    reference.history.resize(best.cycles);
    if (best.refinements == count(refinements_))
      return;
    reference.forest = forest_ = std::make_shared<Forest>(problem_.domain, problem_.form.blocks);
    prepare_mesh(*forest_, problem_, regularity_, measures_, budget_);
    const std::vector<Refinement> all = std::exchange(refinements_, {});
    for (int k = 0; k < best.refinements; ++k)
      apply(all[k]);
  }

  [[nodiscard]] int lowest() const { return std::max(budget_.lowest_degree, degree_ - 2); }

  void read_probe() {
    const Solution& lower = levels_[count(levels_) - 2];
    if (!levels_.back().probe || !lower.probe)
      return;
    probe_ = compare_fields(problem_, *levels_.back().probe, *lower.probe,
                            largest_means(problem_, *levels_.back().probe));
    is_regular_ = total(probe_, 1, Part::value) <= 0.1 * total(probe_, 0, Part::value);
  }

  [[nodiscard]] Cycle report() const {
    Cycle cycle{levels_.back().unknowns, degree_};
    for (const int m : sizeable_fields(problem_, measures_, levels_.back(), accuracy_))
      cycle.error = std::max(cycle.error, accuracy_[m].error / accuracy_[m].size);
    std::string text = fmt::format("Reference: degree {}, {} unknowns, relative L2 error {:.1e}", degree_,
                                   cycle.unknowns, cycle.error);
    for (const int m : unmet())
      text += fmt::format("; {} at {:.2g} times its goal, ratio {:.2f}", measures_.name(m),
                          accuracy_[m].error / allowed_[m], accuracy_[m].ratio);
    show_progress(text);
    return cycle;
  }

  /// Whether a measure of second derivatives is near its rounding, while rounding already keeps the values or
  /// the gradient of its field from their goals. Finer references then only trade one error for the other.
  [[nodiscard]] bool is_past_precision(int m) const {
    const Measure& measure = measures_.all()[m];
    if (measure.order < 2 || accuracy_[m].error > accuracy_[m].rounding)
      return false;
    for (int other = 0; other < measures_.size(); ++other)
      if (measures_.all()[other].quantity == measure.quantity && accuracy_[other].at_rounding &&
          accuracy_[other].error > allowed_[other])
        return true;
    return false;
  }

  /// The measures that a finer reference must and can improve.
  [[nodiscard]] std::vector<int> unmet() const {
    std::vector<int> list;
    for (int m = 0; m < measures_.size(); ++m) {
      const Accuracy& own = accuracy_[m];
      if (std::isfinite(allowed_[m]) && !is_past_precision(m) &&
          (own.is_open || (own.absence.empty() && !own.at_rounding && own.error > allowed_[m])))
        list.push_back(m);
    }
    return list;
  }

  [[nodiscard]] bool is_thin() const { return flat_share(problem_.domain, forest_->leaves()) > 0.5; }

  bool advance() {
    const std::vector<int> list = unmet();
    const bool is_smooth = std::all_of(list.begin(), list.end(), [&](int m) {
      return accuracy_[m].ratio < smooth_ratio || levels_.size() < 3 || forest_->is_uniform();
    });
    // Halving a flat cell also halves its thickness, which raises the rounding and gains nothing. If its
    // edges run askew, the halves do not even resolve more along its length.
    return ((is_smooth || is_thin()) && raise_degree()) || refine(list) || raise_degree();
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
      // A start for Newton's method lies with the ranks that own the coarser leaves.
      apply({marked, problem_.is_linear});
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
    const std::vector<int> fields = sizeable_fields(problem_, measures_, levels_.back(), accuracy_);
    const bool resolves_no_field = !fields.empty() && std::all_of(fields.begin(), fields.end(), [&](int m) {
      return accuracy_[m].error > accuracy_[m].size;
    });
    if (!reference.shortfall.empty() && (resolves_no_field || !is_regular_))
      throw ComputationError(fmt::format("{}: the reference does not converge: {}.",
                                         problem_.file.path.string(), reference.shortfall));
    const bool is_thin_domain = is_thin();
    for (int m = 0; m < measures_.size(); ++m) {
      Accuracy& own = accuracy_[m];
      if (!own.absence.empty() || own.error <= allowed_[m])
        continue;
      if (own.at_rounding && reference.shortfall.empty())
        reference.shortfall = limit_of_precision;
      if (own.error <= own.size || own.error <= 100 * allowed_[m])
        continue;
      if (!own.at_rounding && !is_past_precision(m))
        own.absence = "the reference does not resolve it within the cap on the unknowns";
      else if (is_thin_domain && measures_.all()[m].order == 2)
        own.absence = "rounding swamps the reference's second derivatives across so thin a domain";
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
  double goal_share_ = 1;
  Table probe_;
  std::optional<std::vector<double>> probe_divisors_;
  bool is_regular_ = false;
  std::vector<Refinement> refinements_;
  /// The best solution so far that was seen to be unique, and the cycles since then.
  std::optional<Checkpoint> best_;
  int setbacks_ = 0;
};

} // namespace

Reference compute_reference(const Problem& problem, const Regularity& regularity, const Measures& measures,
                            const Goals& goals) {
  if (!problem.obstacle.empty())
    throw ComputationError(problem.obstacle);
  return Refiner(problem, regularity, measures).run(goals);
}

Goals relative_goals(const Problem& problem, const Measures& measures, double tolerance) {
  return [&problem, &measures, tolerance](const Solution& solution, const std::vector<Accuracy>& accuracy) {
    std::vector<double> goals(measures.size(), HUGE_VAL);
    for (const int m : sizeable_fields(problem, measures, solution, accuracy))
      goals[m] = tolerance * accuracy[m].size;
    return goals;
  };
}

} // namespace pinncheck
