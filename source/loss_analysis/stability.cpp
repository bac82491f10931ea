#include "loss_analysis/stability.h"

#include "proof/attempt.h"
#include "proof/residual_bounds.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"
#include <fmt/format.h>

namespace pinncheck::loss_analysis {
namespace {

constexpr int draws = 30;
/// Draws give a figure only if their points show the residual's pointwise deviation to within this factor.
constexpr double largest_mismatch = 1.5;

/// Collective. Of the residual and the boundary term.
std::array<enclosure::Enclosure, 2> suprema_of(const forms::Formulation& formulation,
                                               const problem::Ansatz& ansatz, double seconds) {
  const auto stopping = [&] {
    return enclosure::Stopping{.deadline = enclosure::deadline_in(seconds), .keeps_cover = true};
  };
  return {proof::enclose_residual(formulation.problem, ansatz, stopping()),
          proof::enclose_boundary(formulation, ansatz, stopping())};
}

/// Collective. The quadrature starts on the patches that proved the supremum, which are fine round any narrow
/// peak that comes near it. Without a supremum it starts on whole cells, and finds out whether a pole
/// diverges.
std::array<double, 2> variances_of(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                                   const loss::Loss& loss,
                                   const std::array<enclosure::Enclosure, 2>& suprema) {
  show_progress("Integrating the variance of the loss");
  std::array<double, 2> variances{};
  for (const int t : {loss::Loss::residual, loss::Loss::boundary}) {
    const mesh::CellsOrFaces patches = std::isfinite(suprema[t].upper)
                                           ? suprema[t].cover
                                           : mesh::CellsOrFaces(parallel::locally_owned(loss.patches(t)));
    variances[t] = pointwise_variance(formulation.coarse_mesh(), loss, t, ansatz, patches);
  }
  return variances;
}

void add_spreads(const loss::Loss& loss, const problem::Ansatz& ansatz,
                 const std::array<double, 2>& variances, Stability& result) {
  const int usual = std::clamp(loss.terms[loss::Loss::residual].points, 160, 4000);
  for (const int points : {usual / 16, usual / 4, usual, 4 * usual})
    result.spreads[static_cast<int>(loss::Design::random)].push_back(
        independent_spread(loss, variances, points));
  // These designs have no formula for their spread.
  bool has_gap = false;
  for (const loss::Design design : {loss::Design::latin, loss::Design::sobol})
    for (const int points : {usual / 16, usual / 4, usual}) {
      show_progress(fmt::format("Drawing {} {} points, {} times", points,
                                loss::design_names()[static_cast<int>(design)], draws));
      const DrawnSpread drawn = drawn_spread(loss, ansatz, points, design, draws, result.settings.seed);
      const double seen = drawn.if_independent.deviation;
      const double truth = independent_spread(loss, variances, points).deviation;
      const double rounding = 1e-10 * loss::weighted_sum(loss, result.means);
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

void add_bounds(const forms::Formulation& formulation, const problem::Ansatz& ansatz, const loss::Loss& loss,
                const std::array<loss::PointGroups, 3>& points, const std::array<double, 2>& suprema,
                Stability& result) {
  const double failure = 1 - result.settings.confidence;
  if (!std::isfinite(suprema[0] + suprema[1]))
    result.warnings.emplace_back("There is no bound on the loss's deviation: a residual has no proven "
                                 "supremum. There may be a pole, or the time ran out.");
  std::array<std::vector<double>, 2> squares;
  for (int t = 0; t < 2; ++t)
    squares[t] = loss::squared_lengths(loss::TermFormula(loss.terms[t], ansatz)(points[t]));
  result.concentration = concentrate(loss, suprema, squares, result.settings.tolerance, failure);
  const std::string reason = proof::failure_of([&] {
    result.uniform = uniform_bound(formulation, ansatz, suprema[0],
                                   mean_ceiling(squares[0], suprema[0] * suprema[0], failure),
                                   {.deadline = enclosure::deadline_in(result.settings.seconds)});
  });
  if (!reason.empty())
    result.warnings.push_back(fmt::format("There is no c0_bound: {}.", reason));
}

void add_sobolev_losses(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                        Stability& result) {
  for (int order = 1; order < count(result.sobolev_losses); ++order)
    try {
      if (ansatz.has_branches())
        throw ComputationError("the network has branches, so its residual may jump");
      const loss::Loss loss(formulation, order);
      loss::Random random = loss::random_stream(result.settings.seed, 2);
      const double value =
          loss::weighted_sum(loss, loss::mean_squares(loss, ansatz, loss.draw(loss::Design::random, random)));
      if (!std::isfinite(value))
        throw ComputationError("a derivative of the residual is not finite");
      result.sobolev_losses[order] = value;
    } catch (const ComputationError& reason) {
      result.warnings.push_back(
          fmt::format("There is no Sobolev loss of order {}: {}.", order, reason.what()));
    }
}

/// `norm_of` names the norm for each field.
std::optional<double> over_fields(const forms::Formulation& formulation,
                                  const reference::Verification& verdict,
                                  const std::function<std::string(forms::Role)>& norm_of) {
  double all = 0;
  for (int f = 0; f < count(formulation.fields()); ++f)
    for (const reference::NormError& error : verdict.errors[f].norms) {
      if (error.norm != norm_of(!formulation.obstacle ? formulation.form.roles[formulation.fields()[f].first]
                                                      : forms::Role::primal))
        continue;
      if (!error.absence.empty())
        return std::nullopt;
      all = error.norm == "c0" ? std::max(all, error.value) : std::hypot(all, error.value);
    }
  return all;
}

void add_chain(const forms::Formulation& formulation, const problem::Ansatz& ansatz, Stability& result) {
  const reference::JointVerification& verification = result.verification =
      reference::verify_networks(formulation, {ansatz});
  const reference::Verification& verdict = verification.verifications[0];
  append(result.warnings, verdict.warnings);
  try {
    if (!verification.failure.empty())
      throw ComputationError(verification.failure);
    for (const char* norm : {"l2", "h1", "h2", "c0"})
      result.errors[norm] = over_fields(formulation, verdict, [&](forms::Role) { return norm; });
    if (formulation.obstacle)
      throw ComputationError(formulation.obstacle->reason);
    result.errors["chain"] = over_fields(formulation, verdict, [](forms::Role role) {
      return role == forms::Role::primal ? "h1" : role == forms::Role::edge ? "hcurl" : "l2";
    });
    if (!result.errors["chain"])
      throw ComputationError("The error has no finite norm of that kind.");
    result.chain = follow_chain(formulation, ansatz, verification);
    if (!result.chain->bound)
      result.warnings.push_back(
          fmt::format("The weak residual gives no bound on the error: {}.",
                      formulation.constant_null_space.empty() || formulation.form.has(forms::Role::multiplier)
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

Stability analyze_stability(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                            const StabilitySettings& settings) {
  const loss::Loss loss(formulation);
  loss::Random random = loss::random_stream(settings.seed, 2);
  const std::array<loss::PointGroups, 3> points = loss.draw(loss::Design::random, random);
  Stability result{settings, loss.terms, loss::mean_squares(loss, ansatz, points)};
  append(result.warnings, loss.notes);
  result.sobolev_losses[0] = loss::weighted_sum(loss, result.means);
  if (settings.shape)
    result.perturbations.push_back(perturb(loss, points, ansatz, *settings.shape, settings.tolerance));
  for (const int half_waves : {1, 2, 4})
    result.perturbations.push_back(
        perturb(loss, points, ansatz, sine_shape(formulation.problem, half_waves), settings.tolerance));
  if (result.perturbations[0].admissible.q == 0)
    result.warnings.emplace_back(
        "There is no admissible amplitude: the loss does not see this shape at all.");
  if (result.sobolev_losses[0] == 0)
    result.warnings.emplace_back("The loss is zero, so the errors have no ratio to it.");
  const std::array<enclosure::Enclosure, 2> suprema = suprema_of(formulation, ansatz, settings.seconds);
  add_spreads(loss, ansatz, variances_of(formulation, ansatz, loss, suprema), result);
  add_bounds(formulation, ansatz, loss, points, {suprema[0].upper, suprema[1].upper}, result);
  add_sobolev_losses(formulation, ansatz, result);
  add_chain(formulation, ansatz, result);
  return result;
}

} // namespace pinncheck::loss_analysis
