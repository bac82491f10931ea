#include "proof/certificate.h"

#include "proof/attempt.h"
#include "proof/error_bounds.h"
#include "proof/maximum_principle.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

namespace effort {
/// The parts of the remaining time for the first three searches. Those on the boundary have one variable
/// less, and are cheaper.
constexpr int boundary_time_parts = 5;
constexpr int residual_time_parts = 2;
constexpr int dirichlet_time_parts = 6;
/// Searches end at their deadlines, but only after a first pass over all cells. Any stage that is still at
/// work after this multiple of the time limit is broken off, though not before a small problem has had time
/// for all its first passes.
constexpr double overtime = 1.05;
constexpr double min_seconds = 2;

/// The maximum principle is as a rule several times the error. It is not tried if the bounds have this ratio.
constexpr double close_enough = 1.5;
/// For the same reason, the L2 norm of the residual is not enclosed more closely than this.
constexpr double min_l2_gap = 1.2;
/// An error is a distance, plus or minus the error of a reconstruction, so its bounds are wider than the gap.
/// They earn a warning beyond this power of it, which leaves room above what error_bounds.cpp aims at.
constexpr int tolerated_gap_power(int dim) {
  return dim == 3 ? 10 : 4;
}
} // namespace effort

/// What each theorem says of one figure, with the sharpest theorem first.
using Results = std::vector<Expected<ProvenBound>>;

/// All bounds hold, so their intersection does.
enclosure::Enclosure intersection(const Results& results) {
  enclosure::Enclosure all = results.front() ? results.front()->bounds : enclosure::Enclosure{};
  for (const Expected<ProvenBound>& result : results)
    if (result) {
      all.lower = std::max(all.lower, result->bounds.lower);
      all.upper = std::min(all.upper, result->bounds.upper);
    }
  return all;
}

/// The distinct reasons why theorems failed, as one clause.
std::string reasons_of(const Results& results) {
  std::vector<std::string> reasons;
  for (const Expected<ProvenBound>& result : results)
    if (!result && !contains(reasons, result.reason()))
      reasons.push_back(result.reason());
  return fmt::format("{}", fmt::join(reasons, ", and "));
}

/// Collective.
bool is_interrupted() {
  return parallel::any(is_stop_requested());
}

/// All its functions are collective.
class Certifier {
public:
  Certifier(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
            const enclosure::Stopping& stopping)
      : formulation_(formulation), ansatz_(ansatz), stopping_(stopping) {}

  Certificate run() {
    const bool has_time = formulation_.problem.evolution.has_value();
    if (has_time) {
      const Expected<ProvenBound> initial = attempt([&] {
        return ProvenBound{
            enclose_initial(formulation_.problem, ansatz_, stopping_.part(effort::boundary_time_parts))};
      });
      certificate_.initial = conclude("initial_sup", {initial}, stopping_.gap);
    }
    const Expected<ProvenBound> boundary = attempt([&] {
      return ProvenBound{
          enclose_boundary(formulation_, ansatz_, stopping_.part(effort::boundary_time_parts))};
    });
    certificate_.boundary = conclude("boundary_sup", {boundary}, stopping_.gap);
    const Expected<ProvenBound> residual = attempt([&] {
      // With time, no search follows it.
      return ProvenBound{enclose_residual(formulation_.problem, ansatz_,
                                          stopping_.part(has_time ? 1 : effort::residual_time_parts))};
    });
    certificate_.residual = conclude("residual_sup", {residual}, stopping_.gap);

    const ErrorResults errors = scalar_theorems();
    const double gap = std::pow(stopping_.gap, effort::tolerated_gap_power(formulation_.dim()));
    certificate_.uniform_error = conclude("c0_error", errors.uniform, gap);
    certificate_.energy_error = conclude("energy_error", errors.energy, gap);
    // After those of the sharper theorems on both errors come those of the others.
    rely_on({errors.uniform.front(), errors.energy.front()});
    rely_on(errors.uniform);
    rely_on(errors.energy);
    certificate_.is_interrupted = is_interrupted();
    return certificate_;
  }

private:
  /// Neither list is empty.
  struct ErrorResults {
    Results uniform;
    Results energy;
  };

  /// The theorems on scalar problems.
  ErrorResults scalar_theorems() {
    const Expected<enclosure::Enclosure> dirichlet = attempt([&] {
      check_scalar_conditions(formulation_);
      return enclose_dirichlet_residual(formulation_, ansatz_, stopping_.part(effort::dirichlet_time_parts));
    });
    if (!dirichlet)
      return {.uniform = {Absence{dirichlet.reason()}}, .energy = {Absence{dirichlet.reason()}}};
    // On the Dirichlet faces the residual is the error itself.
    const ProvenBound from_below{.bounds = {.lower = dirichlet->lower}};
    const Expected<ScalarModel> model = attempt([&] { return scalar_model(formulation_); });
    if (!model)
      return {.uniform = {Absence{model.reason()}, from_below}, .energy = {Absence{model.reason()}}};

    const ErrorBounds by_reconstruction = bound_errors(formulation_, *model, ansatz_, stopping_);
    if (!is_interrupted() && by_reconstruction.refinement_failure)
      certificate_.warnings.push_back(
          fmt::format("The bounds on the error hold, but come from a coarser mesh than was wanted: {}.",
                      *by_reconstruction.refinement_failure));
    ErrorResults results{.uniform = {by_reconstruction.uniform, from_below},
                         .energy = {by_reconstruction.energy}};
    const enclosure::Enclosure so_far = intersection(results.uniform);
    if (!enclosure::Stopping{effort::close_enough}.is_met(so_far.lower, so_far.upper))
      results.uniform.push_back(attempt([&] { return by_maximum_principle(*model, dirichlet->upper); }));
    return results;
  }

  [[nodiscard]] ProvenBound by_maximum_principle(const ScalarModel& model, double dirichlet_residual) const {
    const enclosure::Hypothesis no_interface = check_no_interface(formulation_, ansatz_);
    const MaximumPrinciple principle = prove_maximum_principle(formulation_, model, stopping_);
    ResidualSizes sizes{.supremum = certificate_.residual.upper, .dirichlet = dirichlet_residual};
    if (std::holds_alternative<BallConstants>(principle)) {
      const mesh::CoarseMesh& coarse_mesh = formulation_.coarse_mesh();
      const enclosure::EnclosedFormula residual(ansatz_, formulation_.problem.residuals());
      const enclosure::Stopping rough{std::max(stopping_.gap, effort::min_l2_gap), stopping_.deadline};
      sizes.l2 =
          enclosure::enclose_l2(coarse_mesh, mesh::all_coarse_cells(coarse_mesh), residual, rough).upper;
    } else {
      sizes.natural = enclose_natural_residual(formulation_, ansatz_, stopping_).upper;
    }
    ProvenBound bound;
    bound.bounds.upper = bound_by_residuals(principle, sizes).value();
    bound.hypotheses = std::visit([](const auto& form) { return form.hypotheses; }, principle);
    bound.hypotheses.push_back(no_interface);
    return bound;
  }

  /// The bounds on the figure `name`. Adds a warning unless their ratio is within `gap`.
  enclosure::Enclosure conclude(const std::string& name, const Results& results, double gap) {
    enclosure::Enclosure bounds = intersection(results);
    const bool has_upper = std::isfinite(bounds.upper);
    std::string reason;
    if (is_interrupted())
      reason = "the run was interrupted";
    else if (!results.front())
      reason = (has_upper ? "they come from the residual alone, since " : "") + reasons_of(results);
    else if (has_upper)
      reason = "it is near rounding or jumps, or closer bounds would outlast the time limit";
    else if (!formulation_.problem.file.tables.empty())
      reason = "a table is differentiated, which has no enclosure; or there is a pole, or the time ran out";
    else
      reason = fmt::format("there may be a pole near {}, or the time ran out",
                           describe(bounds.at, bounds.time, formulation_.problem.variables()));
    if (!has_upper) {
      certificate_.why_unbounded[name] = reason;
      certificate_.warnings.push_back(fmt::format("{} has no upper bound: {}.", name, reason));
    } else if (!enclosure::Stopping{gap}.is_met(bounds.lower, bounds.upper)) {
      certificate_.warnings.push_back(
          fmt::format("The bounds on {} are valid but wider than asked: {}.", name, reason));
    }
    return bounds;
  }

  void rely_on(const Results& results) {
    for (const Expected<ProvenBound>& result : results) {
      if (!result)
        continue;
      for (const enclosure::Hypothesis& hypothesis : result->hypotheses)
        if (!contains(certificate_.hypotheses, hypothesis))
          certificate_.hypotheses.push_back(hypothesis);
    }
  }

  const forms::Formulation& formulation_;
  const problem::Ansatz& ansatz_;
  enclosure::Stopping stopping_;
  Certificate certificate_;
};

} // namespace

Certificate certify_network(const forms::Formulation& formulation, const problem::Ansatz& ansatz, double gap,
                            double seconds) {
  const TimeLimit limit(enclosure::deadline_in(std::max(effort::overtime * seconds, effort::min_seconds)));
  return Certifier(formulation, ansatz, {.gap = gap, .deadline = enclosure::deadline_in(seconds)}).run();
}

} // namespace pinncheck::proof
