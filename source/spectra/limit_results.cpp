#include "spectra/limit_results.h"

#include "constants/acceptance.h"
#include "constants/embedding.h"
#include "constants/results.h"
#include "spectra/findings.h"
#include "spectra/pole_limits.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::spectra {
namespace {

using constants::Conclusion;
using constants::Effort;
using constants::Sequence;

/// The relative error at which an eigenvalue after the first is settled.
constexpr double further_mode_goal = 1e-4;

constants::Constants described(const Request& request, const LimitEvidence& seen,
                               constants::Constants found) {
  describe_statement(request, seen.statement.stated, seen.kernel, found);
  found.has_penalty = seen.statement.has_penalty();
  const bool ignores_points = seen.statement.stated.point_conditions.empty() &&
                              !forms::stated_operator(request.formulation, 2).point_conditions.empty();
  if (ignores_points)
    found.warnings.emplace_back(
        "The conditions at points do not count: a function of H1 has no value at a point.");
  return found;
}

/// Waves were only sampled for the numerical range, and poles not at all. At the final angle, either may
/// lie nearer.
void allow_for_limits(const LimitEvidence& seen, const forms::Formulation& guide, WaveSetting setting,
                      Conclusion& alpha) {
  const double angle = std::arg(seen.last.range.value().nearest);
  setting.form = std::cos(angle) * setting.form +
                 std::sin(angle) * problem::imaginary_integrand(setting.form, setting.problem.fields);
  const Estimate least = wave_range(setting).least;
  if (std::isfinite(least.value) && least.value < alpha.estimate.value)
    alpha.estimate.uncertainty += alpha.estimate.value - least.value + least.uncertainty;
  if (!seen.evidence.poles.all.empty()) {
    const double at_pole = pole_limits(guide, setting).least_quotient.lower;
    if (at_pole < alpha.estimate.value - alpha.estimate.uncertainty) {
      alpha.estimate.uncertainty = alpha.estimate.value - at_pole;
      alpha.absence = "no mesh can tell how far a coefficient's pole lowers it";
    }
  }
  if (alpha.is_positive == true && alpha.estimate.uncertainty >= alpha.estimate.value)
    alpha.is_positive.reset();
  if (!alpha.absence && !constants::has_figure(alpha.estimate))
    alpha.absence = constants::why_not_converged(seen.evidence.alphas, alpha.estimate);
}

/// Then a small positive alpha, as of a thin beam, cannot be told from zero.
bool is_blurred_by_rounding(const LimitEvidence& seen) {
  // Relative to the terms that cancel in alpha.
  constexpr double sharp_zero = 1e-9;
  const Sequence::Term& last = seen.evidence.alphas.last();
  return std::abs(last.value) <= last.rounding && last.rounding > sharp_zero * seen.evidence.alpha_terms &&
         std::min(seen.evidence.symbol.least.value, seen.evidence.poles.least_quotient.upper) > 0;
}

} // namespace

Conclusion conclude_continuity(const LimitEvidence& seen) {
  if (seen.is_unbounded)
    return {.absence = "the form is unbounded in this norm", .is_settled = true};
  if (!seen.evidence.poles.all.empty())
    return {.absence = "a coefficient has a pole", .is_settled = true};
  return constants::conclude_continuity(seen.evidence);
}

Conclusion conclude_mode(const LimitEvidence& seen, int k) {
  const Sequence& values = seen.modes[k];
  const double ceiling = std::min(seen.evidence.symbol.least.value, seen.evidence.poles.least_quotient.upper);
  if (values.size() == 0)
    return {.absence = "there are no more", .is_settled = true};
  if (values.last().value + values.last().rounding >= ceiling)
    return {
        .absence = fmt::format(
            "no finite element space has a further eigenvalue below {:.6g}, where the eigenvalues accumulate",
            ceiling),
        .is_settled = values.size() >= constants::min_values};
  const double zero = constants::solver_zero * seen.evidence.alpha_terms;
  Conclusion found{.estimate = values.limit()};
  found.is_settled = constants::is_settled(values, found.estimate, further_mode_goal, zero);
  if (!constants::has_figure(found.estimate) &&
      !constants::is_zero(values.last(), found.estimate, seen.evidence.alpha_terms))
    found.absence = constants::why_not_converged(values, found.estimate);
  return found;
}

constants::Constants unbounded_below(const Request& request, const LimitEvidence& seen,
                                     const std::string& reason) {
  if (seen.statement.stated.is_sesquilinear)
    throw ComputationError(seen.statement.stated.problem.file +
                           ": the numerical range is unbounded where the norm vanishes, and its distance "
                           "from zero was not found. Add a term over the domain to the norm.");
  return described(request, seen,
                   constants::results_without_ellipticity(request.norm, "In this norm, " + reason + "."));
}

constants::Constants limit_results(const Request& request, const LimitEvidence& seen,
                                   const forms::Formulation& guide,
                                   const std::vector<mesh::Subcell>& active_cells) {
  if (request.effort == Effort::coarse_estimate)
    return described(request, seen, {.norm = request.norm, .levels = seen.evidence.levels});
  constants::OperatorConclusions found{.alpha = constants::conclude_alpha(seen.evidence)};
  if (is_blurred_by_rounding(seen))
    found.alpha.is_positive.reset();
  if (seen.last.range && seen.last.range->nearest != 0.0)
    allow_for_limits(seen, guide,
                     {seen.statement.stated.problem,
                      forms::unconditional_integrand(seen.statement.stated.problem.form),
                      forms::unconditional_integrand(seen.statement.norm), active_cells, request.at.state},
                     found.alpha);
  if (request.effort == Effort::all) {
    found.continuity = conclude_continuity(seen);
    found.inf_sup = constants::conclude_inf_sup(seen.evidence, found.alpha);
  }
  if (seen.last.range && !seen.evidence.poles.all.empty() && request.effort == Effort::all)
    found.inf_sup = {.absence = "a coefficient has a pole",
                     .is_positive = found.alpha.is_positive == true ? std::optional(true) : std::nullopt};
  if (seen.why_no_limit) {
    const bool is_refuted =
        !seen.cuts.example && seen.last.alpha.value < -constants::alpha_rounding(seen.evidence);
    found = {.alpha = {.absence = seen.why_no_limit},
             .continuity = {.absence = seen.why_no_limit},
             .inf_sup = {.absence = seen.why_no_limit}};
    if (is_refuted)
      found.alpha = {
          .estimate = {seen.last.alpha.value, HUGE_VAL}, .absence = seen.why_no_limit, .is_positive = false};
  }
  // A function that the form annihilates shows it, whatever rounding does to the discrete values.
  if (seen.kernel.null_space_of_form && !seen.last.range && !found.alpha.is_positive)
    found.alpha.is_positive = false;
  found = constants::allowing_for_offset(found, seen.cuts.local.relative_offset);

  constants::Constants results =
      request.effort == Effort::alpha
          ? constants::alpha_results(seen.evidence, found.alpha)
          : constants::all_results(seen.evidence, found, constants::conclude_poincare(seen.evidence),
                                   constants::conclude_embedding(
                                       constants::embedding_constant(request.formulation.coarse_mesh())));
  for (int k = seen.last.range ? 0 : 1; k < count(results.modes); ++k) {
    const Conclusion mode = conclude_mode(seen, k);
    const std::optional<std::string> absence = seen.why_no_limit ? seen.why_no_limit : mode.absence;
    results.modes[k].value = absence ? Expected<Estimate>(Absence{*absence}) : mode.estimate;
  }
  qualify_verdict(seen.last_inf_sup, results);
  if (seen.last.range)
    results.range = range_of(seen.last, seen.range_points, seen.range_limits);
  return described(request, seen, results);
}

} // namespace pinncheck::spectra
