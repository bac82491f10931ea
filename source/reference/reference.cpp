#include "reference/reference.h"

#include "expression/calculus.h"
#include "fem/flatness.h"
#include "fem/newton.h"
#include "measure/cut_cells.h"
#include "measure/integrate.h"
#include "reference/first_mesh.h"
#include "reference/solvability.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <fmt/format.h>

#include <utility>

namespace pinncheck::reference {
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
std::vector<int> sizeable_fields(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                                 const fem::Solution& solution, const std::vector<ErrorEstimate>& accuracy) {
  constexpr double nil = 1e-3;
  constexpr double unresolved = 0.1;
  const std::vector<double> means = fem::largest_means(formulation.problem, solution.fields);
  std::vector<int> list;
  for (int f = 0; f < count(formulation.fields()); ++f) {
    const Field& field = formulation.fields()[f];
    bool is_nil = true;
    for (int c = field.first; c < field.first + field.size; ++c)
      is_nil = is_nil && means[c] <= nil * solution.amplitudes[c];
    const int m = seminorms.find(f, measure::SeminormKind::value);
    if (accuracy[m].absence.empty() && accuracy[m].size > 0 &&
        !(is_nil && accuracy[m].error > unresolved * accuracy[m].size))
      list.push_back(m);
  }
  return list;
}

/// A solution that refinement may have to return to.
struct Checkpoint {
  fem::Solution solution;
  std::vector<ErrorEstimate> accuracy;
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
  Refiner(const forms::Formulation& formulation, const measure::Regularity& regularity,
          const measure::Seminorms& seminorms)
      : formulation_(formulation), regularity_(regularity), seminorms_(seminorms),
        limits_(refinement_limits(formulation)), triangulation_(std::make_shared<fem::Triangulation>(
                                                     formulation.coarse_mesh(), formulation.form.blocks)),
        estimator_(formulation, regularity, seminorms), degree_(limits_.first_degree) {
    prepare_mesh(*triangulation_, formulation, regularity, seminorms, limits_);
    if (formulation.dim() == 1 &&
        parallel::any(!measure::find_cuts(formulation, triangulation_->active_cells()).cells.empty()))
      goal_share_ = share_beside_cuts;
  }

  Reference run(const Goals& goals) {
    Reference reference{triangulation_};
    while (true) {
      reference.shortfall = solve_levels();
      if (!reference.shortfall.empty()) {
        return_to_best(reference);
        break;
      }
      check_balance(formulation_, levels_);
      differences_ = compare_levels(formulation_, seminorms_, levels_, regularity_.value_jumps.empty());
      accuracy_ = estimator_.estimate(levels_, differences_);
      allowed_ = goals(levels_.back(), accuracy_);
      for (double& error : allowed_)
        error *= goal_share_;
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
        reference.shortfall = fmt::format("it stopped at {} unknowns; {}", levels_.back().n_dofs,
                                          limits_.is_set_by_memory ? "more would not fit in the memory"
                                                                   : "raise the cap with --max-unknowns");
      }
      break;
    }
    conclude(reference);
    return reference;
  }

private:
  fem::Solution solve(int degree, const fem::FieldFunction& start) {
    show_progress(fmt::format("Reference: solving with degree {} on {} cells", degree,
                              triangulation_->n_global_active_cells()));
    const bool is_piecewise =
        any_has(formulation_.form.strong, uses::branch) ||
        std::any_of(formulation_.boundary.condition_sets.begin(), formulation_.boundary.condition_sets.end(),
                    [](const forms::BoundaryConditions& rule) { return any_has(rule.flux, uses::branch); });
    const bool wants_probe = degree >= degree_ - 1 && (!is_regular_ || formulation_.dim() < 3);
    fem::SolveSettings settings{start, true, wants_probe, is_piecewise && degree % 2 == 1};
    settings.probe_divisors = probe_divisors_;
    fem::Solution solution = fem::solve_on(formulation_, *triangulation_, degree, settings);
    if (solution.probe)
      probe_divisors_ = solution.probe_divisors;
    return solution;
  }

  /// Solves at the degrees that are missing. A nonlinear problem starts from the best solution so far.
  void complete_levels() {
    if (levels_.empty() && start_) {
      levels_.push_back(solve(degree_, start_));
      start_ = fem::as_function(levels_.back().fields);
      for (int degree = degree_ - 1; degree >= lowest(); --degree)
        levels_.insert(levels_.begin(), solve(degree, start_));
    }
    for (int degree = levels_.empty() ? lowest() : levels_.back().degree + 1; degree <= degree_; ++degree) {
      levels_.push_back(solve(degree, start_));
      if (!formulation_.is_linear)
        start_ = fem::as_function(levels_.back().fields);
    }
    std::erase_if(levels_, [&](const fem::Solution& level) { return level.degree < lowest(); });
  }

  /// Newton's method may fail only because the mesh is too coarse. It gets finer ones for as long as that
  /// helps. Returns nothing, or why a problem that a coarser reference has solved can be taken no further.
  std::string solve_levels() {
    for (double reached = -1;;)
      try {
        complete_levels();
        return "";
      } catch (const linear_algebra::SingularMatrix&) {
        if (!best_)
          throw singular_problem(formulation_);
        return limit_of_precision;
      } catch (const linear_algebra::OutOfMemory& failure) {
        if (!best_)
          throw ComputationError(
              fmt::format("{}: {}", formulation_.problem.file.path.string(), failure.what()));
        return fmt::format("it stopped at {} unknowns; more would not fit in the memory",
                           best_->solution.n_dofs);
      } catch (const fem::NoConvergence& failure) {
        const double finer = limits_.predicted_dofs(
            static_cast<double>(triangulation_->n_global_active_cells() << formulation_.dim()), degree_);
        if (failure.load_factor < 1.1 * reached + 1e-3 || finer > limits_.max_dofs / 2)
          throw ComputationError(
              fmt::format("{}: {}", formulation_.problem.file.path.string(), failure.what()));
        reached = failure.load_factor;
        levels_.clear();
        start_ = {};
        apply({std::vector<bool>(triangulation_->active_cells().size(), true)});
      }
  }

  void apply(const Refinement& refinement) {
    triangulation_->refine(refinement.marked);
    if (refinement.rebalances)
      triangulation_->rebalance();
    refinements_.push_back(refinement);
  }

  /// The factor by which the measures of second derivatives, or all others, together miss their goals by
  /// more than at the checkpoint. It is zero if one has grown for another reason than rounding: the finer
  /// reference has then found something, and the coarser one's estimate is not to be trusted.
  [[nodiscard]] double loss_to_rounding(const Checkpoint& checkpoint, bool of_second_derivatives) const {
    double loss = 1;
    for (int m = 0; m < seminorms_.size(); ++m) {
      const ErrorEstimate& latest = accuracy_[m];
      const double before = std::max(checkpoint.accuracy[m].error, allowed_[m]);
      if ((seminorms_.all()[m].order == 2) != of_second_derivatives || !std::isnormal(before) ||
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
          std::all_of(list.begin(), list.end(), [&](int m) { return seminorms_.all()[m].order == 2; });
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
    for (int m = 0; m < seminorms_.size(); ++m)
      if (!accuracy_[m].absence.empty() && accuracy_[m].error > rounding_reach * accuracy_[m].rounding)
        best.accuracy[m].absence = accuracy_[m].absence;
    accuracy_ = best.accuracy;
    levels_ = {std::move(best.solution)};
    is_regular_ = true;
    reference.history.resize(best.cycles);
    if (best.refinements == count(refinements_))
      return;
    reference.triangulation = triangulation_ =
        std::make_shared<fem::Triangulation>(formulation_.coarse_mesh(), formulation_.form.blocks);
    prepare_mesh(*triangulation_, formulation_, regularity_, seminorms_, limits_);
    const std::vector<Refinement> all = std::exchange(refinements_, {});
    for (int k = 0; k < best.refinements; ++k)
      apply(all[k]);
  }

  [[nodiscard]] int lowest() const { return std::max(limits_.lowest_degree, degree_ - 2); }

  void read_probe() {
    const fem::Solution& lower = levels_[count(levels_) - 2];
    if (!levels_.back().probe || !lower.probe)
      return;
    probe_ = compare_fields(formulation_, *levels_.back().probe, *lower.probe,
                            fem::largest_means(formulation_.problem, *levels_.back().probe));
    is_regular_ = total(probe_, 1, measure::SeminormKind::value) <=
                  0.1 * total(probe_, 0, measure::SeminormKind::value);
  }

  [[nodiscard]] RefinementCycle report() const {
    RefinementCycle cycle{levels_.back().n_dofs, degree_};
    for (const int m : sizeable_fields(formulation_, seminorms_, levels_.back(), accuracy_))
      cycle.error = std::max(cycle.error, accuracy_[m].error / accuracy_[m].size);
    std::string text = fmt::format("Reference: degree {}, {} unknowns, relative L2 error {:.1e}", degree_,
                                   cycle.n_dofs, cycle.error);
    for (const int m : unmet())
      text += fmt::format("; {} at {:.2g} times its goal, ratio {:.2f}", seminorms_.name(m),
                          accuracy_[m].error / allowed_[m], accuracy_[m].ratio);
    show_progress(text);
    return cycle;
  }

  /// Whether a measure of second derivatives is near its rounding, while rounding already keeps the values or
  /// the gradient of its field from their goals. Finer references then only trade one error for the other.
  [[nodiscard]] bool is_past_precision(int m) const {
    const measure::Seminorm& measure = seminorms_.all()[m];
    if (measure.order < 2 || accuracy_[m].error > accuracy_[m].rounding)
      return false;
    for (int other = 0; other < seminorms_.size(); ++other)
      if (seminorms_.all()[other].quantity == measure.quantity && accuracy_[other].at_rounding &&
          accuracy_[other].error > allowed_[other])
        return true;
    return false;
  }

  /// The measures that a finer reference must and can improve.
  [[nodiscard]] std::vector<int> unmet() const {
    std::vector<int> list;
    for (int m = 0; m < seminorms_.size(); ++m) {
      const ErrorEstimate& own = accuracy_[m];
      if (std::isfinite(allowed_[m]) && !is_past_precision(m) &&
          (own.is_open || (own.absence.empty() && !own.at_rounding && own.error > allowed_[m])))
        list.push_back(m);
    }
    return list;
  }

  [[nodiscard]] bool is_thin() const {
    return fem::flat_fraction(formulation_.coarse_mesh(), triangulation_->active_cells()) > 0.5;
  }

  bool advance() {
    const std::vector<int> list = unmet();
    const bool is_smooth = std::all_of(list.begin(), list.end(), [&](int m) {
      return accuracy_[m].ratio < smooth_ratio || levels_.size() < 3 || triangulation_->is_uniform();
    });
    // Halving a flat cell also halves its thickness, which raises the rounding and gains nothing. If its
    // edges run askew, the halves do not even resolve more along its length.
    return ((is_smooth || is_thin()) && raise_degree()) || refine(list) || raise_degree();
  }

  bool raise_degree() {
    const double growth = std::pow((degree_ + 1.0) / degree_, formulation_.dim());
    if (degree_ == limits_.highest_degree ||
        static_cast<double>(levels_.back().n_dofs) * growth > limits_.max_dofs)
      return false;
    ++degree_;
    return true;
  }

  /// The leaves that make up `share` of each unmet measure's difference, and of what drives them all.
  [[nodiscard]] std::vector<bool> marks(const std::vector<int>& list, double share) const {
    const std::vector<mesh::Subcell>& active_cells = triangulation_->active_cells();
    std::vector<bool> marked(active_cells.size());
    const auto mark = [&](const double* first, double least) {
      std::vector<double> indicators(first, first + active_cells.size());
      for (int leaf = 0; leaf < count(active_cells); ++leaf)
        indicators[leaf] *= triangulation_->can_refine(active_cells[leaf]) ? 1 : 0;
      const double threshold = std::max(least, measure::doerfler_threshold(indicators, share));
      for (int leaf = 0; leaf < count(active_cells); ++leaf)
        marked[leaf] = marked[leaf] || indicators[leaf] >= threshold;
    };
    if (std::any_of(list.begin(), list.end(), [&](int m) { return !accuracy_[m].is_open; }))
      mark(differences_.error_indicators.data(), 0);
    if (!is_regular_)
      mark(probe_[1], 0);
    for (const int m : list) {
      // A leaf whose own difference meets the goal does not hold up a largest value.
      const bool is_local =
          seminorms_.all()[m].kind == measure::SeminormKind::largest && !accuracy_[m].is_open;
      const double met =
          total(differences_.latest, m, measure::SeminormKind::largest) * allowed_[m] / accuracy_[m].error;
      mark(differences_.latest[m], is_local ? met * met / 4 : 0);
    }
    return marked;
  }

  bool refine(const std::vector<int>& list) {
    const auto leaves = static_cast<double>(triangulation_->n_global_active_cells());
    for (const double share : {0.9, 0.6}) {
      const std::vector<bool> marked = marks(list, share);
      const double chosen =
          parallel::sum(static_cast<double>(std::count(marked.begin(), marked.end(), true)));
      const double growth = 1 + ((1 << formulation_.dim()) - 1) *
                                    (triangulation_->is_uniform() ? 1 : std::min(1.0, 1.2 * chosen / leaves));
      if (chosen == 0 || static_cast<double>(levels_.back().n_dofs) * growth > limits_.max_dofs)
        continue;
      // A start for Newton's method lies with the ranks that own the coarser leaves.
      apply({marked, formulation_.is_linear});
      levels_.clear();
      return true;
    }
    return false;
  }

  void conclude(Reference& reference) {
    if (!is_regular_ && formulation_.is_linear &&
        total(probe_, 1, measure::SeminormKind::value) > 0.5 * total(probe_, 0, measure::SeminormKind::value))
      throw ComputationError(fmt::format("{} Or its waves are too short for {} unknowns.",
                                         singular_problem(formulation_).what(), levels_.back().n_dofs));
    const std::vector<int> fields = sizeable_fields(formulation_, seminorms_, levels_.back(), accuracy_);
    const bool resolves_no_field = !fields.empty() && std::all_of(fields.begin(), fields.end(), [&](int m) {
      return accuracy_[m].error > accuracy_[m].size;
    });
    if (!reference.shortfall.empty() && (resolves_no_field || !is_regular_))
      throw ComputationError(fmt::format("{}: the reference does not converge: {}.",
                                         formulation_.problem.file.path.string(), reference.shortfall));
    const bool is_thin_domain = is_thin();
    for (int m = 0; m < seminorms_.size(); ++m) {
      ErrorEstimate& own = accuracy_[m];
      if (!own.absence.empty() || own.error <= allowed_[m])
        continue;
      if (own.at_rounding && reference.shortfall.empty())
        reference.shortfall = limit_of_precision;
      if (own.error <= own.size || own.error <= 100 * allowed_[m])
        continue;
      if (!own.at_rounding && !is_past_precision(m))
        own.absence = "the reference does not resolve it within the cap on the unknowns";
      else if (is_thin_domain && seminorms_.all()[m].order == 2)
        own.absence = "rounding swamps the reference's second derivatives across so thin a domain";
    }
    reference.solution = std::move(levels_.back());
    reference.estimates = accuracy_;
  }

  const forms::Formulation& formulation_;
  const measure::Regularity& regularity_;
  const measure::Seminorms& seminorms_;
  RefinementLimits limits_;
  std::shared_ptr<fem::Triangulation> triangulation_;
  Estimator estimator_;
  int degree_;
  std::vector<fem::Solution> levels_;
  fem::FieldFunction start_;
  Differences differences_;
  std::vector<ErrorEstimate> accuracy_;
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

Reference compute_reference(const forms::Formulation& formulation, const measure::Regularity& regularity,
                            const measure::Seminorms& seminorms, const Goals& goals) {
  if (formulation.obstacle)
    throw ComputationError(formulation.obstacle->reason);
  return Refiner(formulation, regularity, seminorms).run(goals);
}

Goals relative_goals(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                     double tolerance) {
  return [&formulation, &seminorms, tolerance](const fem::Solution& solution,
                                               const std::vector<ErrorEstimate>& accuracy) {
    std::vector<double> goals(seminorms.size(), HUGE_VAL);
    for (const int m : sizeable_fields(formulation, seminorms, solution, accuracy))
      goals[m] = tolerance * accuracy[m].size;
    return goals;
  };
}

} // namespace pinncheck::reference
