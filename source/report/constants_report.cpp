#include "report/constants_report.h"

#include "support/assertions.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::report {
namespace {

using constants::Constants;
using constants::Level;

/// Of the figures in the table of the constants.
constexpr int significant_digits = 7;

/// That of the finest space.
std::optional<double> discrete_alpha(const Constants& constants) {
  if (constants.levels.empty())
    return std::nullopt;
  return constants.levels.back().alpha;
}

/// The s for which the error of alpha falls as DoFs^-s, seen from level k. The step from one level to the
/// next is about the error of the coarser one, so the last two steps belong to the levels k - 2 and k - 1.
/// Nothing unless alpha falls in both, and in the last by more than rounding.
std::optional<double> convergence_rate(const Constants& constants, int k) {
  if (k < 2)
    return std::nullopt;
  const Level& first = constants.levels[k - 2];
  const Level& second = constants.levels[k - 1];
  const double first_step = first.alpha - second.alpha;
  const double second_step = second.alpha - constants.levels[k].alpha;
  if (first_step <= 0 || second_step <= constants.rounding)
    return std::nullopt;
  return std::log(first_step / second_step) /
         std::log(static_cast<double>(second.n_dofs) / static_cast<double>(first.n_dofs));
}

Json uncertainty_json(const Expected<Estimate>& constant) {
  return constant ? Json(constant->uncertainty) : Json();
}

Json verdict_json(const Expected<bool>& verdict) {
  return verdict.has_value() ? Json(*verdict) : Json();
}

/// What alpha belongs to.
std::string subject(const forms::Formulation& formulation) {
  return fmt::format("{}{}", formulation.form.has(forms::Role::multiplier) ? "the leading block of " : "",
                     formulation.is_linear ? "the operator" : "the linearised operator");
}

std::string coercive_summary(const forms::Formulation& formulation, const Constants& constants) {
  std::string size;
  if (constants.alpha)
    size = fmt::format(", with alpha about {:.4g} in {},", constants.alpha->value,
                       reference::name_of(constants.norm));
  const bool is_proven = constants.alpha_lower && *constants.alpha_lower > 0;
  return fmt::format("Coercivity of {}{} is {}.", subject(formulation), size,
                     is_proven ? "proven" : "estimated, not proven");
}

/// With a space in front, or empty if there is no verdict.
std::string well_posedness_sentence(const Expected<bool>& is_well_posed) {
  if (!is_well_posed.has_value())
    return "";
  return *is_well_posed ? " The problem is still well posed: inf-sup is positive."
                        : " The problem is not well posed: inf-sup is zero.";
}

Section refinement_section(const Constants& constants) {
  // Enough to show the last steps, which are near the goal of 2e-6.
  constexpr int alpha_digits = 10;
  Section section{"Refinement", {{"unknowns", "degree", "alpha", "rate"}}};
  for (int k = 0; k < count(constants.levels); ++k) {
    const Level& level = constants.levels[k];
    const std::optional<double> rate = convergence_rate(constants, k);
    section.rows.push_back({std::to_string(level.n_dofs), std::to_string(level.degree),
                            figure(level.alpha, alpha_digits), rate ? fmt::format("{:.1f}", *rate) : "-"});
  }
  return section;
}

/// The entry of the column "kind".
std::string kind_of(const Expected<Estimate>& constant) {
  if (!constant)
    return "";
  return constant->uncertainty > 0 ? "estimated, to " + figure(constant->uncertainty, 1) : "estimated";
}

Section values_section(const forms::Formulation& formulation, const Constants& constants) {
  Section section{fmt::format("Constants in {}", reference::name_of(constants.norm)),
                  {{"constant", "value", "kind"}}};
  const auto add_row = [&](const std::string& name, const std::optional<double>& value,
                           const std::string& kind) {
    section.rows.push_back({name, figure(value, significant_digits), kind});
  };
  const auto add_estimate = [&](const std::string& name, const Expected<Estimate>& constant) {
    add_row(name, value_of(constant), kind_of(constant));
  };
  add_row("alpha, discrete", discrete_alpha(constants),
          "measured: an upper bound, which proves nothing if positive");
  add_estimate("alpha, estimate", constants.alpha);
  add_row("alpha, lower", printable_lower(constants), constants.alpha_lower ? "proven" : "");
  add_estimate("continuity", constants.continuity);
  add_estimate(formulation.form.has(forms::Role::multiplier) ? "inf-sup of the constraint" : "inf-sup",
               constants.inf_sup);
  add_estimate("Poincare", constants.poincare);
  if (formulation.dim() == 1)
    add_row("embedding of H1 in C0", value_of(constants.embedding), "closed form");
  else
    add_estimate("embedding of H2 in C0", constants.embedding);
  return section;
}

} // namespace

std::string constants_summary(const forms::Formulation& formulation, const Constants& constants) {
  const Expected<bool>& is_coercive = constants.is_coercive;
  if (!is_coercive.has_value() && constants.levels.empty())
    return "Coercivity is not defined in this norm.";
  const std::string well_posedness = well_posedness_sentence(constants.is_well_posed);
  if (!is_coercive.has_value())
    return fmt::format("Undecided: alpha of {} cannot be told from zero.{}", subject(formulation),
                       well_posedness);
  if (is_coercive.value())
    return coercive_summary(formulation, constants);
  return fmt::format("Not coercive: alpha of {} is not positive.{}", subject(formulation), well_posedness);
}

Json constants_json(const Constants& constants) {
  Json json = result_object();
  json["norm"] = reference::name_of(constants.norm);
  json["coercive"] = verdict_json(constants.is_coercive);
  json["well_posed"] = verdict_json(constants.is_well_posed);
  json["alpha"] = {{"discrete", or_null(discrete_alpha(constants))},
                   {"estimate", or_null(value_of(constants.alpha))},
                   {"uncertainty", uncertainty_json(constants.alpha)},
                   {"lower", or_null(constants.alpha_lower.optional())}};
  json["continuity"] = or_null(value_of(constants.continuity));
  json["inf_sup"] = or_null(value_of(constants.inf_sup));
  json["poincare"] = or_null(value_of(constants.poincare));
  json["embedding"] = or_null(value_of(constants.embedding));
  json["uncertainty"] = {{"continuity", uncertainty_json(constants.continuity)},
                         {"inf_sup", uncertainty_json(constants.inf_sup)},
                         {"poincare", uncertainty_json(constants.poincare)},
                         {"embedding", uncertainty_json(constants.embedding)}};
  json["levels"] = Json::array();
  for (const Level& level : constants.levels)
    json["levels"].push_back({{"dofs", level.n_dofs}, {"degree", level.degree}, {"alpha", level.alpha}});
  return json;
}

std::vector<Section> constants_sections(const forms::Formulation& formulation, const Constants& constants) {
  return {refinement_section(constants), values_section(formulation, constants)};
}

Section coarse_coercivity_section(const forms::Formulation& formulation, const CoarseCoercivity& coercivity) {
  return {.title = "Coercivity",
          .notes = {fmt::format("alpha of {} in {} is at most {:.4g} (measured on a coarse mesh)",
                                subject(formulation), reference::name_of(coercivity.norm),
                                *coercivity.alpha_upper)}};
}

std::optional<double> printable_lower(const Constants& constants) {
  // Rounding to 7 digits moves a number by at most 5e-7 of itself, which is half of this.
  constexpr double printing_margin = 1e-6;
  if (!constants.alpha_lower)
    return std::nullopt;
  const double lower = *constants.alpha_lower;
  return lower - printing_margin * std::abs(lower);
}

std::string answer(const Expected<bool>& verdict) {
  if (!verdict.has_value())
    return "-";
  return verdict.value() ? "yes" : "no";
}

std::optional<double> value_of(const Expected<Estimate>& constant) {
  if (!constant)
    return std::nullopt;
  return constant->value;
}

} // namespace pinncheck::report
