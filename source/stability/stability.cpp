#include "stability/stability.h"

#include "proof/attempt.h"
#include "proof/residual_bounds.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "support/text.h"
#include <fmt/format.h>

namespace pinncheck {
namespace {

constexpr int draws = 30;
/// Draws give a figure only if their points show the residual's pointwise deviation to within this factor.
constexpr double largest_mismatch = 1.5;

/// Collective. Of the residual and the boundary term.
std::array<Enclosure, 2> suprema_of(const Problem& problem, const Ansatz& ansatz, double seconds) {
  const auto stopping = [&] { return Stopping{.deadline = deadline_in(seconds), .keeps_cover = true}; };
  return {enclose_residual(problem, ansatz, stopping()), enclose_boundary(problem, ansatz, stopping())};
}

/// Collective. The quadrature starts on the patches that proved the supremum, which are fine round any narrow
/// peak that comes near it. Without a supremum it starts on whole cells, and finds out whether a pole
/// diverges.
std::array<double, 2> variances_of(const Problem& problem, const Ansatz& ansatz, const Loss& loss,
                                   const std::array<Enclosure, 2>& suprema) {
  show_progress("Integrating the variance of the loss");
  std::array<double, 2> variances{};
  for (const int t : {Loss::residual, Loss::boundary}) {
    const std::vector<Patch> patches =
        std::isfinite(suprema[t].upper) ? suprema[t].cover : parallel::share(loss.patches(t));
    variances[t] = pointwise_variance(problem.domain, loss, t, ansatz, patches);
  }
  return variances;
}

void add_spreads(const Loss& loss, const Ansatz& ansatz, const std::array<double, 2>& variances,
                 Stability& result) {
  const int usual = std::clamp(loss.terms[Loss::residual].points, 160, 4000);
  for (const int points : {usual / 16, usual / 4, usual, 4 * usual})
    result.spreads[static_cast<int>(Design::random)].push_back(independent_spread(loss, variances, points));
  // These designs have no formula for their spread.
  bool has_gap = false;
  for (const Design design : {Design::latin, Design::sobol})
    for (const int points : {usual / 16, usual / 4, usual}) {
      show_progress(fmt::format("Drawing {} {} points, {} times", points,
                                design_names()[static_cast<int>(design)], draws));
      const DrawnSpread drawn = drawn_spread(loss, ansatz, points, design, draws, result.settings.seed);
      const double seen = drawn.if_independent.deviation;
      const double truth = independent_spread(loss, variances, points).deviation;
      const double rounding = 1e-10 * weighted_sum(loss, result.means);
      const bool is_fair =
          seen <= largest_mismatch * truth + rounding && truth <= largest_mismatch * seen + rounding;
      result.spreads[static_cast<int>(design)].push_back(is_fair ? drawn.measured : Spread{points, NAN});
      has_gap = has_gap || !is_fair;
    }
  if (std::isnan(variances[0] + variances[1]))
    result.warnings.emplace_back(
        "The loss has no figure for its spread: a residual has a pole that makes the "
        "variance infinite, or varies too fast for quadrature, as rounding does.");
  else if (has_gap)
    result.warnings.push_back(
        fmt::format("Some spreads for Latin and Sobol points have no figure: the residual "
                    "has peaks that {} draws meet too seldom to measure them.",
                    draws));
}

void add_bounds(const Problem& problem, const Ansatz& ansatz, const Loss& loss,
                const std::array<Batches, 3>& points, const std::array<double, 2>& suprema,
                Stability& result) {
  const double failure = 1 - result.settings.confidence;
  if (!std::isfinite(suprema[0] + suprema[1]))
    result.warnings.emplace_back("There is no bound on the loss's deviation: a residual has no proven "
                                 "supremum. There may be a pole, or the time ran out.");
  std::array<std::vector<double>, 2> squares;
  for (int t = 0; t < 2; ++t)
    squares[t] = squared_lengths(TermFormula(loss.terms[t], ansatz)(points[t]));
  result.concentration = concentrate(loss, suprema, squares, result.settings.tolerance, failure);
  const std::string reason = failure_of([&] {
    result.uniform =
        uniform_bound(problem, ansatz, suprema[0], mean_ceiling(squares[0], suprema[0] * suprema[0], failure),
                      {.deadline = deadline_in(result.settings.seconds)});
  });
  if (!reason.empty())
    result.warnings.push_back(fmt::format("There is no c0_bound: {}.", reason));
}

void add_sobolev_losses(const Problem& problem, const Ansatz& ansatz, Stability& result) {
  for (int order = 1; order < count(result.sobolev_losses); ++order)
    try {
      if (ansatz.has_branches())
        throw ComputationError("the network has branches, so its residual may jump");
      const Loss loss(problem, order);
      Random random = random_stream(result.settings.seed, 2);
      const double value = weighted_sum(loss, mean_squares(loss, ansatz, loss.draw(Design::random, random)));
      if (!std::isfinite(value))
        throw ComputationError("a derivative of the residual is not finite");
      result.sobolev_losses[order] = value;
    } catch (const ComputationError& reason) {
      result.warnings.push_back(
          fmt::format("There is no Sobolev loss of order {}: {}.", order, reason.what()));
    }
}

/// `norm_of` names the norm for each field.
std::optional<double> over_fields(const Problem& problem, const Verdict& verdict,
                                  const std::function<std::string(Role)>& norm_of) {
  double all = 0;
  for (int f = 0; f < count(problem.fields()); ++f)
    for (const NormError& error : verdict.errors[f].norms) {
      if (error.norm !=
          norm_of(problem.obstacle.empty() ? problem.form.roles[problem.fields()[f].first] : Role::primal))
        continue;
      if (!error.absence.empty())
        return std::nullopt;
      all = error.norm == "c0" ? std::max(all, error.value) : std::hypot(all, error.value);
    }
  return all;
}

void add_chain(const Problem& problem, const Ansatz& ansatz, Stability& result) {
  const Verification& verification = result.verification = verify_networks(problem, {ansatz});
  const Verdict& verdict = verification.verdicts[0];
  append(result.warnings, verdict.warnings);
  try {
    if (!verification.failure.empty())
      throw ComputationError(verification.failure);
    for (const char* norm : {"l2", "h1", "h2", "c0"})
      result.errors[norm] = over_fields(problem, verdict, [&](Role) { return norm; });
    if (!problem.obstacle.empty())
      throw ComputationError(problem.obstacle);
    result.errors["chain"] = over_fields(problem, verdict, [](Role role) {
      return role == Role::primal ? "h1" : role == Role::edge ? "hcurl" : "l2";
    });
    if (!result.errors["chain"])
      throw ComputationError("The error has no finite norm of that kind.");
    result.chain = follow_chain(problem, ansatz, verification);
    if (!result.chain->bound)
      result.warnings.push_back(
          fmt::format("The weak residual gives no bound on the error: {}.",
                      problem.floating.empty() || problem.form.has(Role::multiplier)
                          ? "the operator's constants do not show it to be well posed"
                          : "a field is fixed only up to a constant, for which alpha is zero"));
  } catch (const ComputationError& reason) {
    result.warnings.push_back(
        fmt::format("There is no chain from the weak residual to the error. {}", reason.what()));
  } catch (const std::bad_alloc&) {
    // Other ranks would go on without this one.
    if (parallel::ranks() > 1)
      throw;
    result.warnings.emplace_back(
        "There is no chain from the weak residual to the error: the memory ran out.");
  }
}

} // namespace

Stability analyze_stability(const Problem& problem, const Ansatz& ansatz, const StabilitySettings& settings) {
  const Loss loss(problem);
  Random random = random_stream(settings.seed, 2);
  const std::array<Batches, 3> points = loss.draw(Design::random, random);
  Stability result{settings, loss.terms, mean_squares(loss, ansatz, points)};
  append(result.warnings, loss.notes);
  result.sobolev_losses[0] = weighted_sum(loss, result.means);
  if (settings.shape)
    result.perturbations.push_back(perturb(loss, points, ansatz, *settings.shape, settings.tolerance));
  for (const int half_waves : {1, 2, 4})
    result.perturbations.push_back(
        perturb(loss, points, ansatz, sine_shape(problem, half_waves), settings.tolerance));
  if (result.perturbations[0].admissible.q == 0)
    result.warnings.emplace_back(
        "There is no admissible amplitude: the loss does not see this shape at all.");
  if (result.sobolev_losses[0] == 0)
    result.warnings.emplace_back("The loss is zero, so the errors have no ratio to it.");
  const std::array<Enclosure, 2> suprema = suprema_of(problem, ansatz, settings.seconds);
  add_spreads(loss, ansatz, variances_of(problem, ansatz, loss, suprema), result);
  add_bounds(problem, ansatz, loss, points, {suprema[0].upper, suprema[1].upper}, result);
  add_sobolev_losses(problem, ansatz, result);
  add_chain(problem, ansatz, result);
  return result;
}

} // namespace pinncheck
