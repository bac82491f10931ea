#include "constants/results.h"

#include <fmt/format.h>

namespace pinncheck::constants {
namespace {

/// Every figure and verdict is absent, for one reason.
Constants without_figures(Norm norm, const Absence& absence, const std::string& warning) {
  return {.norm = norm,
          .alpha = absence,
          .is_coercive = absence,
          .alpha_lower = absence,
          .continuity = absence,
          .inf_sup = absence,
          .is_well_posed = absence,
          .poincare = absence,
          .embedding = absence,
          .warnings = {warning}};
}

Expected<Estimate> figure_of(const Conclusion& found) {
  if (found.absence)
    return Absence{*found.absence};
  return found.estimate;
}

Expected<bool> coercivity_verdict(const Conclusion& alpha, const Expected<double>& alpha_lower) {
  if (alpha_lower && *alpha_lower > 0)
    return true;
  if (alpha.is_positive)
    return *alpha.is_positive;
  return Absence{"zero lies within the uncertainty of alpha"};
}

/// By Brezzi's theorem a saddle point needs a stable constraint, and a leading block that is invertible on
/// the constraint's kernel. Coercivity on the whole space is enough for that, but not necessary.
Expected<bool> well_posedness_verdict(const Conclusion& inf_sup, bool is_saddle,
                                      const Expected<bool>& is_coercive) {
  if (!inf_sup.is_positive)
    return Absence{"the inf-sup constant is not known to be positive, nor to be zero"};
  if (is_saddle && *inf_sup.is_positive && is_coercive.optional() != true)
    return Absence{"the constraint is stable, but the leading block (the form without the pressure or other "
                   "multipliers) is not seen to be coercive"};
  return *inf_sup.is_positive;
}

template <class Value>
void warn_if_absent(const Expected<Value>& value, std::string_view opening,
                    std::vector<std::string>& warnings) {
  if (!value.has_value())
    warnings.push_back(fmt::format("{}: {}.", opening, value.reason()));
}

/// alpha and its verdict, with no warning about them yet.
Constants with_alpha(const Evidence& evidence, const Conclusion& alpha) {
  Constants results{.norm = evidence.norm,
                    .levels = evidence.levels,
                    .alpha = figure_of(alpha),
                    .rounding = alpha_rounding(evidence),
                    .alpha_guess = alpha.estimate.value,
                    .is_coercive = coercivity_verdict(alpha, evidence.alpha_lower),
                    .alpha_lower = evidence.alpha_lower,
                    .modes = evidence.modes,
                    .is_attained = is_alpha_attained(evidence),
                    .is_saddle = evidence.is_saddle};
  if (!results.modes.empty())
    results.modes[0].value = results.alpha;
  if (evidence.memory_shortage)
    results.warnings.push_back("Refinement stopped early: " + *evidence.memory_shortage);
  return results;
}

void warn_of_alpha(Constants& results) {
  warn_if_absent(results.alpha, "There is no estimate of alpha", results.warnings);
  warn_if_absent(results.is_coercive, "Whether the operator is coercive is left open", results.warnings);
}

} // namespace

Constants alpha_results(const Evidence& evidence, const Conclusion& alpha) {
  Constants results = with_alpha(evidence, alpha);
  warn_of_alpha(results);
  return results;
}

Constants all_results(const Evidence& evidence, const OperatorConclusions& found, const Conclusion& poincare,
                      const Conclusion& embedding) {
  Constants results = with_alpha(evidence, found.alpha);
  results.continuity = figure_of(found.continuity);
  results.inf_sup = figure_of(found.inf_sup);
  results.is_well_posed = well_posedness_verdict(found.inf_sup, evidence.is_saddle, results.is_coercive);
  results.poincare = figure_of(poincare);
  results.embedding = figure_of(embedding);

  warn_if_absent(results.alpha_lower, "No lower bound on alpha is proven", results.warnings);
  warn_of_alpha(results);
  warn_if_absent(results.continuity, "There is no continuity constant", results.warnings);
  warn_if_absent(results.inf_sup, "There is no inf-sup constant", results.warnings);
  warn_if_absent(results.is_well_posed, "Whether the problem is well posed is left open", results.warnings);
  warn_if_absent(results.poincare, "There is no Poincare constant", results.warnings);
  warn_if_absent(results.embedding, "There is no embedding constant", results.warnings);
  return results;
}

std::string hint_at_weighted_norm(Norm norm) {
  return fmt::format("The operator degenerates somewhere, as it does on an axis, so it may not be coercive "
                     "in {}. Give a weighted norm under [norms], and name it with --norm.",
                     name_of(norm));
}

Constants results_without_ellipticity(Norm norm, const std::string& reason) {
  Constants results =
      without_figures(norm, {reason}, "The operator is not coercive, and has no constants. " + reason);
  results.is_coercive = false;
  return results;
}

} // namespace pinncheck::constants
