#include "proof/certificate.h"

#include "proof/attempt.h"
#include "proof/barrier.h"
#include "proof/error_bounds.h"
#include "support/containers.h"
#include "support/interrupt.h"
#include "support/parallel.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

/// Both hold, so their overlap does.
enclosure::Enclosure overlap(enclosure::Enclosure a, const enclosure::Enclosure& b) {
  a.lower = std::max(a.lower, b.lower);
  a.upper = std::min(a.upper, b.upper);
  return a;
}

class Certifier {
public:
  Certifier(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
            const enclosure::Stopping& stopping)
      : formulation_(formulation), coarse_mesh_(formulation.coarse_mesh()), ansatz_(ansatz),
        stopping_(stopping) {}

  Certificate run() {
    const std::string no_boundary =
        failure_of([&] { result_.boundary = enclose_boundary(formulation_, ansatz_, stopping_.part(5)); });
    explain("boundary_sup", result_.boundary, stopping_.gap, no_boundary);
    const std::string no_residual = failure_of(
        [&] { result_.residual = enclose_residual(formulation_.problem, ansatz_, stopping_.part(2)); });
    explain("residual_sup", result_.residual, stopping_.gap, no_residual);

    if (const std::string failure = failure_of([&] { enclose_errors(); }); !failure.empty())
      no_uniform_ = no_energy_ = failure;
    // Each error is a distance, plus or minus the surrogate's own error.
    const double gap = std::pow(stopping_.gap, coarse_mesh_.dim() == 3 ? 10 : 4);
    explain("c0_error", result_.uniform_error, gap, no_uniform_);
    explain("energy_error", result_.energy_error, gap, no_energy_);
    result_.is_interrupted = is_interrupted();
    return result_;
  }

private:
  /// Collective.
  static bool is_interrupted() { return parallel::any(InterruptGuard::is_raised()); }

  void enclose_errors() {
    check_scalar_conditions(formulation_);
    misfit_ = enclose_on_boundary(formulation_, ansatz_, value_misfit, stopping_.part(6));
    result_.uniform_error.lower = misfit_.lower;
    const ScalarModel model = scalar_model(formulation_);
    if (const std::string failure = failure_of([&] { use_surrogate(model); }); !failure.empty())
      no_uniform_ = no_energy_ = failure;
    if (enclosure::Stopping{1.5}.is_met(result_.uniform_error.lower, result_.uniform_error.upper))
      return;
    const std::string failure = failure_of([&] { use_maximum_principle(model); });
    if (!failure.empty() && !no_uniform_.empty() && no_uniform_ != failure)
      no_uniform_ += ", and " + failure;
  }

  /// Collective. Warns if the bounds are not as close as `gap`. `failure` is that of the sharpest method.
  void explain(const std::string& name, const enclosure::Enclosure& enclosure, double gap,
               const std::string& failure) {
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
                           describe(enclosure.at, coarse_mesh_.dim()));
    if (!has_upper)
      result_.warnings.push_back(fmt::format("{} has no upper bound: {}.", name, reason));
    else if (!enclosure::Stopping{gap}.is_met(enclosure.lower, enclosure.upper))
      result_.warnings.push_back(
          fmt::format("The bounds on {} are valid but wider than asked: {}.", name, reason));
  }

  void rely_on(const std::vector<enclosure::Hypothesis>& hypotheses) {
    for (const enclosure::Hypothesis& hypothesis : hypotheses)
      if (!contains(result_.hypotheses, hypothesis))
        result_.hypotheses.push_back(hypothesis);
  }

  void use_surrogate(const ScalarModel& model) {
    const ErrorBounds bounds = bound_errors(formulation_, model, ansatz_, stopping_);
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
    const enclosure::Stopping rough{std::max(stopping_.gap, 1.2), stopping_.deadline};
    const double l2 =
        enclosure::enclose_l2(coarse_mesh_, mesh::all_coarse_cells(coarse_mesh_),
                              enclosure::EnclosedFormula(ansatz_, formulation_.problem.residuals()), rough)
            .upper;
    rely_on(ball.hypotheses);
    return rounded_up(std::min(ball.from_l2 * l2, ball.from_supremum * result_.residual.upper));
  }

  double by_barrier(const Barrier& barrier) {
    const auto rows = [&](const forms::BoundaryConditions& rule) {
      return flux_misfit(formulation_.form, rule);
    };
    const double flux = enclose_on_boundary(formulation_, ansatz_, rows, stopping_).upper;
    rely_on(barrier.hypotheses);
    return rounded_up(std::max(barrier.from_residual * result_.residual.upper, barrier.from_flux * flux));
  }

  void use_maximum_principle(const ScalarModel& model) {
    const enclosure::Hypothesis smooth = check_no_interface(formulation_, ansatz_);
    std::optional<BallConstants> ball;
    try {
      ball = ball_constants(formulation_, model);
    } catch (const enclosure::Unproven&) { // A barrier needs less.
    }
    const double inner = ball ? by_ball(*ball) : by_barrier(find_barrier(formulation_, model, stopping_));
    result_.uniform_error.upper = std::min(result_.uniform_error.upper, rounded_up(misfit_.upper + inner));
    rely_on({smooth});
  }

  const forms::Formulation& formulation_;
  const mesh::CoarseMesh& coarse_mesh_;
  const problem::Ansatz& ansatz_;
  enclosure::Stopping stopping_;
  enclosure::Enclosure misfit_;
  /// Why the surrogate gave no bound.
  std::string no_uniform_;
  std::string no_energy_;
  Certificate result_;
};

} // namespace

Certificate certify_network(const forms::Formulation& formulation, const problem::Ansatz& ansatz, double gap,
                            double seconds) {
  return Certifier(formulation, ansatz, {gap, enclosure::deadline_in(seconds)}).run();
}

} // namespace pinncheck::proof
