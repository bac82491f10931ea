#include "reference/functional_history.h"

#include "fem/solution.h"
#include "problem/time.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <fmt/format.h>

namespace pinncheck::reference {
namespace {

/// Above the kinds of all other demands.
int kind_of(int functional) {
  constexpr int first_kind = 2'000'000;
  return first_kind + functional;
}

} // namespace

bool is_due(double time, const evolution::Stretch& stretch, const TimeSpan& span) {
  constexpr double rounding = 1e-11;
  return time <=
         stretch.span.end + rounding * std::max({span.duration(), std::abs(span.start), std::abs(span.end)});
}

FunctionalHistory::FunctionalHistory(const forms::Formulation& formulation,
                                     const evolution::Schedule& schedule, const measure::Seminorms& seminorms,
                                     std::vector<double> times, const TimeSpan& span)
    : formulation_(formulation), schedule_(schedule), seminorms_(seminorms), times_(std::move(times)),
      span_(span) {}

std::vector<FunctionalEstimate> FunctionalHistory::of_step(const evolution::Step& step, double time) const {
  const problem::Problem& problem = formulation_.problem;
  const fem::PiecewisePolynomial all = step.at(time, 1);
  std::vector<double> amplitudes = fem::largest_means(problem, all);
  for (int c = 0; c < problem.components(); ++c)
    amplitudes.push_back(amplitudes[c] / span_.duration());
  return functionals_of(problem, seminorms_,
                        {parallel::locally_owned(all.active_cells), parallel::locally_owned(all.pieces)},
                        all.pieces[0].degree, amplitudes, time);
}

/// Whether [initial] gives all that a functional needs.
bool FunctionalHistory::is_known_initially(int k) const {
  const problem::Problem& problem = formulation_.problem;
  return std::ranges::all_of(problem::field_symbols({problem.functionals[k].expression}),
                             [&](const Symbol& symbol) {
                               return problem::time_order(symbol, problem.variables()) <
                                      problem.evolution.value().time_orders[symbol.index];
                             });
}

void FunctionalHistory::add(const evolution::Stretch& stretch) {
  if (seminorms_.of_functionals().empty())
    return;
  while (fine_.size() < times_.size() && is_due(times_[fine_.size()], stretch, span_)) {
    const double time = times_[fine_.size()];
    fine_.push_back(of_step(evolution::step_at(stretch.fine, time), time));
    coarse_.push_back(of_step(evolution::step_at(stretch.coarse, time), time));
    if (fine_.size() > 1)
      continue;
    // At the start, the steps have only the projection of the initial values.
    const problem::Problem& problem = formulation_.problem;
    problem::Ansatz initial{
        .dim = problem.dim(), .components = problem::at_time(problem.initial, time), .has_time = true};
    for (int c = 0; c < problem.components(); ++c)
      initial.components[c] =
          initial.components[c] + (independent_variable(problem.variables(), problem.dim()) - time) *
                                      problem.evolution.value().initial_rates[c];
    const std::vector<FunctionalEstimate> given = functionals_of(problem, seminorms_, initial, time);
    for (int k = 0; k < count(given); ++k)
      if (is_known_initially(k))
        fine_[0][k] = coarse_[0][k] = given[k];
  }
}

/// What is known of the solution's roughness at a moment that the pass has reached.
std::optional<std::string> FunctionalHistory::absence(int moment, int k) const {
  if (!fine_[moment][k] || !coarse_[moment][k])
    return (fine_[moment][k] ? coarse_ : fine_)[moment][k].reason();
  const problem::Problem& problem = formulation_.problem;
  const measure::Seminorm& seminorm = seminorms_[seminorms_.of_functionals()[k]];
  const problem::Functional& functional = problem.functionals[k];
  const bool feels_jumps = seminorm.kind == measure::SeminormKind::largest || seminorm.order > 0 ||
                           problem::time_order({functional.expression}, problem.variables()) > 0;
  // The slope of the initial values is not the limit of the solution's if that jumps at the start.
  if (moment == 0 && is_known_initially(k) && seminorm.order == 0)
    return std::nullopt;
  if (feels_jumps && schedule_.time_since_jump(times_[moment]) <= schedule_.blind_duration)
    return "the solution has just jumped, and no mesh resolves that";
  // A value is taken at its word: the two solutions differ if a jump is near its point.
  if (feels_jumps && schedule_.lasting_jump && functional.kind != problem::Functional::Kind::value)
    return *schedule_.lasting_jump + ". Nothing smooths that jump, and no reference converges at it";
  return std::nullopt;
}

/// From the coarse solution to the fine one. The two may cross at one moment, so its neighbours count too.
double FunctionalHistory::change(int moment, int k) const {
  double largest = 0;
  for (int near = std::max(0, moment - 1); near <= std::min(moment + 1, count(fine_) - 1); ++near)
    if (!absence(near, k))
      largest = std::max(largest, std::abs(fine_[near][k]->value - coarse_[near][k]->value));
  return largest;
}

std::vector<Demand> FunctionalHistory::demands(const Allowance& allowed) const {
  std::vector<Demand> all;
  for (int k = 0; k < count(seminorms_.of_functionals()); ++k) {
    Demand last{.kind = kind_of(k)};
    Demand curve{.kind = kind_of(k), .allowed = 0};
    for (int moment = 0; moment < count(fine_); ++moment) {
      if (absence(moment, k))
        continue;
      last.change = change(moment, k);
      last.allowed = allowed(moment, k, fine_[moment][k]);
      curve.change = std::max(curve.change, last.change);
      curve.allowed = std::max(curve.allowed, last.allowed);
    }
    append(all, {last, curve});
  }
  return all;
}

std::vector<std::vector<FunctionalEstimate>> FunctionalHistory::estimates(const ToleranceLoop& loop) const {
  // Relative to the size: what the steps leave, whatever the tolerance.
  constexpr double rounding = 1e-11;
  const Absence beyond{fmt::format("the reference ends at t = {:g}", span_.end)};
  std::vector<std::vector<FunctionalEstimate>> all(
      times_.size(), std::vector<FunctionalEstimate>(seminorms_.of_functionals().size(), beyond));
  for (int moment = 0; moment < count(fine_); ++moment)
    for (int k = 0; k < count(fine_[moment]); ++k) {
      const FunctionalEstimate& fine = fine_[moment][k];
      // A signed number scatters more from pass to pass than a norm does, so the whole change counts at
      // least.
      const double factor = std::max(1.0, loop.convergence(kind_of(k)).factor);
      if (const std::optional<std::string> reason = absence(moment, k))
        all[moment][k] = Absence{*reason};
      else if (moment == 0 && is_known_initially(k))
        all[moment][k] = fine;
      else
        all[moment][k] = with_uncertainty(fine, factor * change(moment, k) + rounding * fine->size);
    }
  return all;
}

} // namespace pinncheck::reference
