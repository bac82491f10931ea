#include "proof/certificate.h"

#include "proof/attempt.h"
#include "proof/barrier.h"
#include "proof/error_bounds.h"
#include "support/interrupt.h"
#include "support/parallel.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck {
namespace {

/// Both hold, so their overlap does.
Enclosure overlap(Enclosure a, const Enclosure& b) {
  a.lower = std::max(a.lower, b.lower);
  a.upper = std::min(a.upper, b.upper);
  return a;
}

class Certifier {
public:
  Certifier(const Problem& problem, const Ansatz& ansatz, const Stopping& stopping)
      : problem_(problem), domain_(problem.domain), ansatz_(ansatz), stopping_(stopping) {}

  Certificate run() {
    const std::string no_boundary =
        failure_of([&] { result_.boundary = enclose_boundary(problem_, ansatz_, stopping_.part(5)); });
    explain("boundary_sup", result_.boundary, stopping_.gap, no_boundary);
    const std::string no_residual =
        failure_of([&] { result_.residual = enclose_residual(problem_, ansatz_, stopping_.part(2)); });
    explain("residual_sup", result_.residual, stopping_.gap, no_residual);

    if (const std::string failure = failure_of([&] { enclose_errors(); }); !failure.empty())
      no_uniform_ = no_energy_ = failure;
    // Each error is a distance, plus or minus the surrogate's own error.
    const double gap = std::pow(stopping_.gap, domain_.dim() == 3 ? 10 : 4);
    explain("c0_error", result_.uniform_error, gap, no_uniform_);
    explain("energy_error", result_.energy_error, gap, no_energy_);
    result_.is_interrupted = is_interrupted();
    return result_;
  }

private:
  /// Collective.
  static bool is_interrupted() { return parallel::any(InterruptGuard::is_raised()); }

  void enclose_errors() {
    check_scalar_conditions(problem_);
    misfit_ = enclose_on_boundary(problem_, ansatz_, value_misfit, stopping_.part(6));
    result_.uniform_error.lower = misfit_.lower;
    const ScalarModel model = scalar_model(problem_);
    if (const std::string failure = failure_of([&] { use_surrogate(model); }); !failure.empty())
      no_uniform_ = no_energy_ = failure;
    if (Stopping{1.5}.is_met(result_.uniform_error.lower, result_.uniform_error.upper))
      return;
    const std::string failure = failure_of([&] { use_maximum_principle(model); });
    if (!failure.empty() && !no_uniform_.empty() && no_uniform_ != failure)
      no_uniform_ += ", and " + failure;
  }

  /// Collective. Warns if the bounds are not as close as `gap`. `failure` is that of the sharpest method.
  void explain(const std::string& name, const Enclosure& enclosure, double gap, const std::string& failure) {
    const bool has_upper = std::isfinite(enclosure.upper);
    std::string reason;
    if (is_interrupted())
      reason = "the run was interrupted";
    else if (!failure.empty())
      reason = has_upper ? "they come from the residual alone, since " + failure : failure;
    else if (has_upper)
      reason = "it is near rounding or jumps, or closer bounds would outlast the time limit";
    else
      reason = fmt::format("there may be a pole near {}, or the time ran out",
                           describe(enclosure.at, domain_.dim()));
    if (!has_upper)
      result_.warnings.push_back(fmt::format("{} has no upper bound: {}.", name, reason));
    else if (!Stopping{gap}.is_met(enclosure.lower, enclosure.upper))
      result_.warnings.push_back(
          fmt::format("The bounds on {} are valid but wider than asked: {}.", name, reason));
  }

  void rely_on(const std::vector<Hypothesis>& hypotheses) {
    for (const Hypothesis& hypothesis : hypotheses)
      if (!contains(result_.hypotheses, hypothesis))
        result_.hypotheses.push_back(hypothesis);
  }

  void use_surrogate(const ScalarModel& model) {
    const ErrorBounds bounds = bound_errors(problem_, model, ansatz_, stopping_);
    result_.energy_error = bounds.energy;
    result_.uniform_error = overlap(bounds.uniform, result_.uniform_error);
    std::tie(no_energy_, no_uniform_) = std::tie(bounds.no_energy, bounds.no_uniform);
    rely_on(bounds.hypotheses);
    if (!is_interrupted() && !bounds.no_refinement.empty())
      result_.warnings.push_back(
          fmt::format("The bounds on the error hold, but come from a coarser mesh than was wanted: {}.",
                      bounds.no_refinement));
  }

  /// What the residuals add to the misfit of the values.
  double by_ball(const BallConstants& ball) {
    const Stopping rough{std::max(stopping_.gap, 1.2), stopping_.deadline};
    const double l2 =
        enclose_l2(domain_, all_boxes(domain_), EnclosedFormula(ansatz_, problem_.residuals()), rough).upper;
    rely_on(ball.hypotheses);
    return rounded_up(std::min(ball.from_l2 * l2, ball.from_supremum * result_.residual.upper));
  }

  double by_barrier(const Barrier& barrier) {
    const auto rows = [&](const FaceRule& rule) { return flux_misfit(problem_.form, rule); };
    const double flux = enclose_on_boundary(problem_, ansatz_, rows, stopping_).upper;
    rely_on(barrier.hypotheses);
    return rounded_up(std::max(barrier.from_residual * result_.residual.upper, barrier.from_flux * flux));
  }

  void use_maximum_principle(const ScalarModel& model) {
    const Hypothesis smooth = check_no_interface(problem_, ansatz_);
    std::optional<BallConstants> ball;
    try {
      ball = ball_constants(problem_, model);
    } catch (const Unproven&) { // A barrier needs less.
    }
    const double inner = ball ? by_ball(*ball) : by_barrier(find_barrier(problem_, model, stopping_));
    result_.uniform_error.upper = std::min(result_.uniform_error.upper, rounded_up(misfit_.upper + inner));
    rely_on({smooth});
  }

  const Problem& problem_;
  const Domain& domain_;
  const Ansatz& ansatz_;
  Stopping stopping_;
  Enclosure misfit_;
  /// Why the surrogate gave no bound.
  std::string no_uniform_;
  std::string no_energy_;
  Certificate result_;
};

} // namespace

Certificate certify_network(const Problem& problem, const Ansatz& ansatz, double gap, double seconds) {
  return Certifier(problem, ansatz, {gap, deadline_in(seconds)}).run();
}

} // namespace pinncheck
