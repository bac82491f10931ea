#include "reference/tolerance_loop.h"

#include "linear_algebra/solver_errors.h"
#include "support/containers.h"
#include "support/memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/math/tools/roots.hpp>
#include <cmath>

namespace pinncheck::reference {
namespace {

using evolution::Breakdown;

/// The coarse tolerance over the fine one.
constexpr double tolerance_ratio = 10;
/// The first pass is cheap, and shows what is needed. Below the last, the tails of a step are rounding.
constexpr double first_tolerance = 3e-3;
constexpr double last_tolerance = 1e-13;

/// In the units of `CollocationSolver::take_work`: about a minute. A first pass is broken off at ten times
/// that.
constexpr double usual_patience = 6e10;
constexpr double max_overrun = 10;
/// A pass of half a second is always worth its digits.
constexpr double trifling_work = 5e8;
/// A leap is broken off at this many times the work that was expected of it.
constexpr double max_surprise = 2;

constexpr auto out_of_patience =
    "a finer one would take too long; a larger --max-unknowns allows more work too";

/// By the number of axes. The degrees are empirical: higher ones pay for longer in fewer dimensions. An even
/// number of stages has as many shifts as the odd one below it.
struct Method {
  int degree = 0;
  int fine_stages = 0;
  int coarse_stages = 0;
  /// A limit of patience, which --max-unknowns overrides.
  double max_dofs = 0;
  /// Of both solutions, with their factors, for each component. Measured, with room to spare.
  double bytes_per_dof = 0;
};
constexpr std::array<Method, 4> methods{
    {{1, 8, 6, 1e5, 1e3}, {8, 8, 7, 5e4, 1e4}, {6, 6, 4, 1.5e5, 2.5e4}, {5, 4, 3, 6e4, 8e4}}};

/// The degree that the file gives, or else the highest that leaves room to refine the first mesh.
int choose_degree(const forms::Formulation& formulation, const Method& method, double n_cells,
                  double max_dofs) {
  constexpr double room = 3;
  // The coarse solution has one degree less, and a multiplier another. Interior penalty needs degree 2.
  const int lowest =
      formulation.form.has(forms::Role::multiplier) || formulation.form.highest_order() > 2 ? 3 : 2;
  const std::optional<int>& given = formulation.problem.file.discretization.degree;
  if (given && *given < lowest)
    throw InputError(
        fmt::format("{}: 'degree' must be at least {} for this problem; the error is estimated from "
                    "the degree below it.",
                    formulation.problem.file.path.string(), lowest));
  if (given)
    return *given;
  int degree = formulation.dim() == 3 && formulation.form.has(forms::Role::edge) ? 3 : method.degree;
  while (degree > lowest &&
         room * n_cells * formulation.components() * std::pow(degree, formulation.dim()) > max_dofs)
    --degree;
  return degree;
}

/// `time`, moved towards `start` so that their distance has about two digits.
double rounded_down(double time, double start) {
  const double unit = std::pow(10.0, std::floor(std::log10(time - start)) - 1);
  // Printing and reading back gives the double that is nearest to the decimal number.
  return std::stod(fmt::format("{:.12g}", std::floor(time / unit + 1e-9) * unit));
}

double bytes_of(const evolution::Stretch& stretch) {
  double bytes = 0;
  for (const evolution::Steps* steps : {&stretch.fine, &stretch.coarse})
    for (const auto& step : *steps)
      bytes += step->bytes();
  return bytes;
}

/// The exponent a, from one demand in two passes whose tolerances differ by `fall`.
///
/// The changes alone give fall^a. But a pass whose two solutions have both lost the short waves has too small
/// a change. With the figures themselves, both coarse solutions are measured from the later fine one. Those
/// distances have the ratio (fall^a - r) / (1 - r), with r = 10^-a, which rises with a.
double exponent_between(const Demand& earlier, const Demand& later, double fall) {
  constexpr double min_exponent = 1e-3;
  constexpr double max_exponent = 1;
  const double by_changes = std::log(earlier.change / later.change) / std::log(fall);
  if (!earlier.value || !later.value || !(by_changes < max_exponent))
    return by_changes;
  const double ratio = (earlier.change + std::abs(*later.value - *earlier.value)) / later.change;
  const auto excess = [&](double exponent) {
    const double r = std::pow(tolerance_ratio, -exponent);
    return (std::pow(fall, exponent) - r) / (1 - r) - ratio;
  };
  if (!(excess(min_exponent) < 0))
    return 0;
  if (excess(max_exponent) <= 0)
    return max_exponent;
  constexpr int bits = 10;
  return boost::math::tools::bisect(excess, min_exponent, max_exponent,
                                    boost::math::tools::eps_tolerance<double>(bits))
      .first;
}

/// The kind of the demand that the loop itself adds for a field.
int kind_of_field(int field) {
  return -1 - field;
}

} // namespace

ToleranceLoop::ToleranceLoop(const forms::Formulation& formulation, const evolution::Schedule& schedule,
                             double end, Expr window, double max_kept_bytes)
    : formulation_(formulation), schedule_(schedule),
      start_(formulation.problem.evolution.value().span.start), max_kept_bytes_(max_kept_bytes) {
  if (formulation.obstacle)
    throw ComputationError(formulation.obstacle->reason);
  const problem::Problem& problem = formulation.problem;
  const Method& method = methods.at(problem.variables().named_axes());
  const std::optional<long long>& given_cap = problem.file.discretization.max_unknowns;
  const double cap = given_cap ? static_cast<double>(*given_cap) : method.max_dofs;
  const double dofs_in_memory = available_memory() / (method.bytes_per_dof * formulation.components());
  const double max_dofs = std::min(cap, dofs_in_memory);
  patience_ = usual_patience * std::max(1.0, cap / method.max_dofs);

  const double n_cells = count(mesh::leaves_of(problem.coarse_mesh, schedule.slabs.front().least_mesh));
  const bool has_domain = problem.variables().has_domain;
  const int degree = has_domain ? choose_degree(formulation, method, n_cells, max_dofs) : 1;
  const double first_dofs = n_cells * formulation.components() * std::pow(degree, formulation.dim());
  if (first_dofs > 2 * std::min(std::max(cap, method.max_dofs), dofs_in_memory))
    throw ComputationError(fmt::format(
        "{}: with its {:.0f} cells, the coarsest reference has about {:.2g} unknowns at each step. "
        "Give a coarser mesh, which is refined as needed, or {}.",
        problem.coarse_mesh.input.source, n_cells, first_dofs,
        dofs_in_memory < cap ? "more memory" : "raise --max-unknowns"));
  settings_ = {
      .fine = {.degree = degree, .stages = method.fine_stages, .max_dofs = max_dofs},
      .coarse = {.degree = std::max(1, degree - 1), .stages = method.coarse_stages, .max_dofs = max_dofs / 2},
      .end = end,
      .window = window};
  if (schedule.horizon && schedule.horizon->time < end)
    cut_at(*schedule.horizon, 0);
}

/// Ends the span a fraction `retreat` of the way back from the horizon.
void ToleranceLoop::cut_at(const forms::Horizon& horizon, double retreat) {
  // Relative to the interval. Figures on a shorter span would say nothing.
  constexpr double min_duration = 1e-9;
  const double time = TimeSpan{start_, horizon.time}.at(1 - retreat);
  if (time - start_ <= min_duration * formulation_.problem.evolution.value().span.duration())
    throw ComputationError(fmt::format("{}: there is no reference beyond the start, since {}.",
                                       formulation_.problem.file.path.string(), horizon.reason));
  settings_.end = std::min(time, rounded_down(time, start_));
  cut_short_ = horizon.reason;
  passes_.clear();
  history_.clear();
  last_breakdown_.reset();
  statistics_ = {};
}

evolution::PairSettings ToleranceLoop::settings_for(double tolerance) const {
  evolution::PairSettings settings = settings_;
  settings.fine.tolerance = tolerance;
  settings.coarse.tolerance = tolerance_ratio * tolerance;
  for (evolution::StepperSettings* stepper : {&settings.fine, &settings.coarse}) {
    stepper->expected_amplitudes = statistics_.fine.amplitudes;
    stepper->max_work =
        passes_.empty() ? max_overrun * patience_ : std::max(patience_, max_overrun * passes_.front().work);
    if (is_leap(tolerance))
      stepper->max_work = std::min(
          stepper->max_work,
          std::max(trifling_work, max_surprise * passes_.back().work *
                                      std::pow(passes_.back().busy_tolerance / tolerance, work_exponent())));
  }
  return settings;
}

evolution::PairStatistics ToleranceLoop::replay(const evolution::StretchVisitor& visit) const {
  if (!kept_)
    return evolution::solve_in_lockstep(formulation_, schedule_, settings_, visit);
  std::ranges::for_each(*kept_, visit);
  return statistics_;
}

/// Changes nothing if it throws.
Assessment ToleranceLoop::make_pass(double tolerance, const Assessor& assess, bool is_resumed) {
  const evolution::PairSettings settings = is_resumed ? settings_ : settings_for(tolerance);
  evolution::PairStatistics statistics;
  auto stretches = std::make_shared<std::vector<evolution::Stretch>>();
  double bytes = 0;
  const Replay solve = [&](const evolution::StretchVisitor& visit) {
    const auto keep_and_visit = [&](const evolution::Stretch& stretch) {
      bytes += bytes_of(stretch);
      if (bytes > max_kept_bytes_)
        stretches.reset();
      if (stretches)
        stretches->push_back(stretch);
      visit(stretch);
    };
    statistics = is_resumed ? replay(visit)
                            : evolution::solve_in_lockstep(formulation_, schedule_, settings, keep_and_visit);
    return statistics;
  };
  Assessment assessment = assess(solve, span());
  for (int f = 0; f < count(statistics.differences); ++f)
    assessment.demands.push_back({.kind = kind_of_field(f), .change = statistics.differences[f]});

  // A first mesh, or the longest step, may be far better than the tolerance asks.
  const double used = tolerance * std::clamp(statistics.coarse.used_tolerance, last_tolerance, 1.0);
  passes_.push_back({tolerance, used,
                     tolerance * std::clamp(statistics.fine.used_tolerance, used / tolerance, 1.0),
                     statistics.fine.work + statistics.coarse.work, assessment.demands});
  last_breakdown_.reset();
  if (is_resumed)
    return assessment;
  settings_ = settings;
  statistics_ = statistics;
  kept_ = stretches;
  record_convergence();
  RefinementCycle cycle{.n_dofs = statistics.fine.n_dofs * statistics.fine.n_steps * settings.fine.stages,
                        .degree = settings.fine.degree};
  for (int f = 0; f < count(statistics.sizes); ++f)
    if (statistics.sizes[f] > statistics.differences[f] || statistics.sizes.size() == 1)
      cycle.relative_l2_error =
          std::fmax(cycle.relative_l2_error,
                    convergence(kind_of_field(f)).factor * statistics.differences[f] / statistics.sizes[f]);
  history_.push_back(cycle);
  return assessment;
}

ToleranceLoop::Rate ToleranceLoop::rate_of(int demand) const {
  // The tolerance must have fallen by the first factor for a rate to show through the scatter of adaptive
  // choices, and by the second for a lack of one.
  constexpr double min_fall = 3;
  constexpr double min_fall_to_stall = 200;
  // Where a figure does not exist, its change falls by less than a quarter for each digit.
  constexpr double stalled_exponent = 0.12;
  constexpr double min_factor = 0.5;
  constexpr double max_ratio = 0.9;
  const Pass& latest = passes_.back();
  const auto exponent_over = [&](double fall) -> std::optional<double> {
    for (int k = count(passes_) - 2; k >= 0; --k)
      if (passes_[k].used_tolerance >= fall * latest.used_tolerance && passes_[k].demands[demand].change > 0)
        return exponent_between(passes_[k].demands[demand], latest.demands[demand],
                                passes_[k].used_tolerance / latest.used_tolerance);
    return std::nullopt;
  };
  Rate rate{.exponent = exponent_over(min_fall)};
  if (rate.exponent) {
    const double ratio = std::fmin(max_ratio, std::pow(tolerance_ratio, -*rate.exponent));
    rate.convergence.factor = std::max(min_factor, 2 * ratio / (1 - ratio));
    rate.convergence.is_stalled = *rate.exponent < 2 * stalled_exponent &&
                                  exponent_over(min_fall_to_stall).value_or(1) < stalled_exponent;
  }
  // At the cap, the fine mesh is not as much finer as its tolerance says.
  if (statistics_.fine.is_capped)
    rate.convergence.factor = std::max(rate.convergence.factor, 2 * Convergence{}.factor);
  return rate;
}

void ToleranceLoop::record_convergence() {
  convergence_.clear();
  for (int demand = 0; demand < count(passes_.back().demands); ++demand) {
    const Convergence found = rate_of(demand).convergence;
    Convergence& of_kind = convergence_.try_emplace(passes_.back().demands[demand].kind, found).first->second;
    of_kind = {std::max(of_kind.factor, found.factor), of_kind.is_stalled || found.is_stalled};
  }
}

Convergence ToleranceLoop::convergence(int kind) const {
  const auto found = convergence_.find(kind);
  return found == convergence_.end() ? Convergence{} : found->second;
}

/// The tolerance at which the demands are expected to be met; infinite if they are, to within the factor
/// `leniency`.
double ToleranceLoop::needed_tolerance(double leniency) const {
  // It aims this far below what is allowed, so that the next pass is usually the last.
  constexpr double aim = 0.5;
  // A rate from loose tolerances is often too low or too high.
  constexpr double min_exponent = 0.4;
  constexpr double usual_exponent = 0.9;
  const Pass& latest = passes_.back();
  double tolerance = HUGE_VAL;
  for (int k = 0; k < count(latest.demands); ++k) {
    const Demand& demand = latest.demands[k];
    const Convergence known = convergence(demand.kind);
    if (!(known.factor * demand.change > leniency * demand.allowed) ||
        (known.is_stalled && !demand.is_essential))
      continue;
    const double exponent =
        std::clamp(rate_of(k).exponent.value_or(usual_exponent), min_exponent, usual_exponent);
    const double excess = std::max(1.0, std::min(known.factor, 1.0) * demand.change / demand.allowed);
    tolerance = std::min(tolerance, latest.used_tolerance * std::pow(aim / excess, 1 / exponent));
  }
  return tolerance;
}

/// The work grows as a power of the tolerance: about 0.2 for a smooth solution, and over 1 for a rough one.
/// It may turn from the first to the second as the tolerance falls.
double ToleranceLoop::work_exponent() const {
  constexpr double min_exponent = 0.3;
  constexpr double max_exponent = 2;
  const Pass& latest = passes_.back();
  if (has_failed_leap_)
    return max_exponent;
  // The fine solution also costs more for its degrees.
  constexpr double cost_of_degrees = 2;
  double exponent =
      std::log(statistics_.fine.work / statistics_.coarse.work / cost_of_degrees) / std::log(tolerance_ratio);
  if (passes_.size() > 1) {
    const Pass& before = passes_[passes_.size() - 2];
    exponent = std::max(exponent,
                        std::log(latest.work / before.work) / std::log(before.tolerance / latest.tolerance));
  }
  return std::clamp(exponent, min_exponent, max_exponent);
}

/// The tolerance at which a pass is expected to take this much work.
double ToleranceLoop::tolerance_for_work(double work) const {
  return passes_.back().busy_tolerance * std::pow(passes_.back().work / work, 1 / work_exponent());
}

/// Whether a pass goes so far below the last one that its work cannot be foreseen.
bool ToleranceLoop::is_leap(double tolerance) const {
  constexpr double max_plain_fall = 20;
  return !passes_.empty() && passes_.back().used_tolerance > max_plain_fall * tolerance;
}

/// Nothing if the loop ends here. It then sets the shortfall.
std::optional<double> ToleranceLoop::next_tolerance(double wanted_tolerance, bool is_resumed) {
  // Of the tolerance: a smaller step shows no rate, and a larger one cannot be foreseen.
  constexpr double min_fall = 0.25;
  constexpr double max_fall = 1e-4;
  // The demands of a rough solution are often met sooner than their first rates promise.
  constexpr double max_work_growth = 30;
  // Trifling work is not spent below this tolerance.
  constexpr double generous_tolerance = 1e-6;
  // Of the patience: what the wanted tolerance is worth.
  constexpr double wanted_fraction = 0.1;
  // A long interval is allowed this many times the work of its first pass, whatever that is.
  constexpr double min_work_growth = 10;
  const Pass& latest = passes_.back();
  const double needed = needed_tolerance();
  const double worthwhile =
      std::min(std::max(wanted_tolerance, tolerance_for_work(wanted_fraction * patience_)),
               std::max(generous_tolerance, tolerance_for_work(trifling_work)));
  const double largest = min_fall * latest.used_tolerance;
  // A costly pass whose changes are this far below all demands needs no rate.
  constexpr double wide_margin = 0.02;
  const bool lacks_rate = passes_.size() == 1 && !is_resumed &&
                          (latest.work < trifling_work || !std::isinf(needed_tolerance(wide_margin)));
  shortfall_.reset();
  if (std::isinf(needed) && !lacks_rate && (wanted_tolerance >= largest || worthwhile >= largest))
    return std::nullopt;

  // Demands that are missed by less than this factor are worth only this part of the patience.
  constexpr double near_miss = 2.4;
  constexpr double near_miss_fraction = 0.25;
  const double patience =
      std::isinf(needed_tolerance(near_miss)) ? near_miss_fraction * patience_ : patience_;
  const double affordable = tolerance_for_work(std::max(patience, min_work_growth * passes_.front().work));
  const double foreseeable =
      std::clamp(tolerance_for_work(std::max(trifling_work, max_work_growth * latest.work)),
                 max_fall * latest.used_tolerance, largest);
  const double next =
      std::max({std::min({needed, worthwhile, largest}), foreseeable, affordable, last_tolerance});
  if (next <= std::max(2 * largest, last_tolerance) && next < latest.tolerance &&
      !(statistics_.coarse.is_capped && !lacks_rate))
    return next;
  if (std::isinf(needed))
    return std::nullopt;
  if (statistics_.coarse.is_capped)
    shortfall_ = "it has reached the cap on the unknowns, which --max-unknowns raises";
  else if (affordable > last_tolerance)
    shortfall_ = out_of_patience;
  else
    shortfall_ = "it has reached the rounding of double precision";
  return std::nullopt;
}

/// The tolerance to go on with, perhaps on a shorter span. Nothing if the last whole pass is the result.
std::optional<double> ToleranceLoop::after_breakdown(const Breakdown& breakdown, double tolerance) {
  // Before a blow-up or a shock, this much of the way is left out: errors grow without bound towards it.
  constexpr double retreat = 0.05;
  // A smaller tolerance is tried while it gets this much further.
  constexpr double min_progress = 0.02;
  constexpr double fall = 1e-3;
  if (breakdown.kind == Breakdown::Kind::effort && !passes_.empty()) {
    if (is_leap(tolerance)) {
      has_failed_leap_ = true;
      return std::sqrt(tolerance * passes_.back().used_tolerance);
    }
    shortfall_ = out_of_patience;
    return std::nullopt;
  }
  const bool may_get_further =
      breakdown.kind == Breakdown::Kind::collapse || breakdown.kind == Breakdown::Kind::divergence;
  const double reached = breakdown.horizon.time - start_;
  const bool has_got_further = !last_breakdown_ || reached > (1 + min_progress) * (*last_breakdown_ - start_);
  // Where two solutions part is a matter of luck, unless their tolerance is small.
  constexpr double least_lucky_tolerance = 1e-7;
  const bool has_diverged = breakdown.kind == Breakdown::Kind::divergence;
  if (may_get_further && (has_got_further || (has_diverged && tolerance > least_lucky_tolerance)) &&
      tolerance > last_tolerance) {
    last_breakdown_ = breakdown.horizon.time;
    return std::max(last_tolerance, fall * tolerance);
  }
  cut_at(breakdown.horizon, has_diverged ? 0 : retreat);
  return has_diverged ? std::min(first_tolerance, tolerance / fall) : first_tolerance;
}

void ToleranceLoop::run(const Assessor& assess) {
  bool is_resumed = !history_.empty();
  passes_.clear();
  std::optional<double> tolerance = is_resumed ? settings_.fine.tolerance : first_tolerance;
  while (tolerance) {
    try {
      const Assessment assessment = make_pass(*tolerance, assess, is_resumed);
      tolerance = next_tolerance(assessment.wanted_tolerance, is_resumed);
    } catch (const Breakdown& breakdown) {
      tolerance = after_breakdown(breakdown, *tolerance);
    } catch (const linear_algebra::OutOfMemory&) {
      if (passes_.empty())
        throw;
      shortfall_ = "a finer one does not fit in the memory";
      return;
    }
    is_resumed = false;
  }
}

} // namespace pinncheck::reference
