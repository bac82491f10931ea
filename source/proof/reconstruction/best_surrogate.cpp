#include "proof/reconstruction/best_surrogate.h"

#include "proof/common/attempt.h"
#include "proof/reconstruction/dirichlet_continuity.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

namespace effort {
/// The terms are enclosed to their goal divided by this.
constexpr double precision_factor = 3;
/// The shortfall that is assumed if a hypothesis fails, or a bound is infinite.
constexpr double blind_shortfall = 100;
/// Refinement ends after this many steps in a row that each gain less than this factor, or after this many on
/// which a hypothesis has failed.
constexpr int max_idle_steps = 3;
constexpr double min_gain = 1.15;
constexpr int max_failed_steps = 7;
/// The part of the remaining time that goes to refinement.
constexpr int refinement_time_parts = 2;
/// A step of refinement is not begun unless there is time for this many times the last one.
constexpr int cost_growth = 3;
} // namespace effort

} // namespace

BestSurrogate::BestSurrogate(const std::vector<Distance>& distances, const problem::Ansatz& ansatz,
                             const enclosure::Stopping& stopping)
    : distances_(distances), ansatz_(ansatz), stopping_(stopping),
      deadline_(stopping.part(effort::refinement_time_parts).deadline) {}

void BestSurrogate::judge(const Surrogate& surrogate, const Assessment& assessment) {
  shortfall_ = effort::blind_shortfall;
  if (assessment.errors && std::isfinite(assessment.size))
    shortfall_ = shortfall_of(surrogate, *assessment.errors, distances_, ansatz_, stopping_.gap);
  precision_ = std::isfinite(assessment.size) ? assessment.size / shortfall_ / effort::precision_factor : 0;
}

void BestSurrogate::consider(Surrogate surrogate, const Assess& assess, const std::string& label) {
  // The first time, the Dirichlet values are checked so as to give up early, and there is no precision to go
  // by yet.
  const bool is_first = best_.empty();
  if (is_first)
    bound_dirichlet_jump(surrogate[0].system(), scales_of(surrogate));
  Assessment assessment = assess(surrogate, precision_);
  judge(surrogate, assessment);
  if (is_first && shortfall_ > 1) {
    assessment = assess(surrogate, precision_);
    judge(surrogate, assessment);
  }
  show_progress(assessment.errors ? fmt::format("Reconstruction {}: its error is {:.2g} times what is wanted",
                                                label, shortfall_)
                                  : fmt::format("Reconstruction {}: {}", label, assessment.errors.reason()));
  gain_ = parallel::max(std::isfinite(assessment.size) ? last_size_ / assessment.size : 0);
  last_size_ = assessment.size;
  // Infinite terms may only mean that the models need smaller cells.
  const bool is_finite = std::isfinite(assessment.size);
  n_idle_ = gain_ > effort::min_gain || !is_finite ? 0 : n_idle_ + 1;
  n_failed_ += assessment.errors && is_finite ? 0 : 1;
  const auto rank_of = [](const Assessment& of) { return std::pair(!of.errors, of.size); };
  if (parallel::any(is_first || rank_of(assessment) < rank_of(best_assessment_))) {
    best_ = std::move(surrogate);
    best_assessment_ = assessment;
  }
}

bool BestSurrogate::is_done(std::chrono::steady_clock::time_point start) const {
  const auto now = std::chrono::steady_clock::now();
  const bool is_late = now + effort::cost_growth * (now - start) > deadline_;
  return parallel::any(is_late || shortfall_ <= 1 || n_idle_ >= effort::max_idle_steps ||
                       n_failed_ >= effort::max_failed_steps);
}

ErrorBounds BestSurrogate::bounds(const std::optional<std::string>& failure) const {
  if (best_.empty())
    throw enclosure::Unproven(failure.value_or("no auxiliary solution was found"));
  if (!best_assessment_.errors)
    throw enclosure::Unproven(best_assessment_.errors.reason());
  SurrogateErrors errors = *best_assessment_.errors;
  // What jump counts as rounding must come from the surrogate that is used. If that is far larger than the
  // solution, then so is E.
  const DivergenceSystem& system = best_[0].system();
  const auto has_values = [](const BoundaryPart& part) {
    return std::ranges::any_of(part.values, &std::optional<Expr>::has_value);
  };
  const double jump = bound_dirichlet_jump(system, scales_of(best_));
  if (std::ranges::any_of(system.parts, has_values))
    errors.hypotheses.push_back(continuity_hypothesis(jump));
  ErrorBounds bounds = enclose_errors(best_, errors, distances_, ansatz_, stopping_);
  bounds.refinement_failure = failure;
  bounds.mending = jump;
  bounds.notes = errors.notes;
  return bounds;
}

} // namespace pinncheck::proof
