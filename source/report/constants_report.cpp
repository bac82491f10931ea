#include "report/constants_report.h"

#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::report {
namespace {

std::optional<double> discrete(const constants::Constants& constants) {
  return constants.levels.empty() ? std::nullopt : std::optional(constants.levels.back().alpha);
}

/// The order in the unknowns with which the steps between levels shrink.
std::optional<double> rate_at(const constants::Constants& constants, int k) {
  const std::vector<constants::Level>& levels = constants.levels;
  if (k < 2 || levels[k - 1].alpha - levels[k].alpha <= constants.rounding ||
      levels[k - 2].alpha <= levels[k - 1].alpha)
    return std::nullopt;
  return std::log((levels[k - 2].alpha - levels[k - 1].alpha) / (levels[k - 1].alpha - levels[k].alpha)) /
         std::log(static_cast<double>(levels[k - 1].n_dofs) / static_cast<double>(levels[k - 2].n_dofs));
}

Json uncertainty_of(const std::optional<constants::Estimated>& constant) {
  return constant ? Json(constant->error) : Json();
}

std::string subject(const forms::Formulation& formulation) {
  return fmt::format("{}{}", formulation.form.has(forms::Role::multiplier) ? "the leading block of " : "",
                     formulation.is_linear ? "the operator" : "the linearised operator");
}

} // namespace

std::string constants_summary(const forms::Formulation& formulation, const constants::Constants& constants) {
  if (!constants.is_coercive && constants.levels.empty())
    return "Coercivity is not defined in this norm.";
  if (constants.is_coercive == true) {
    const std::string size = constants.alpha
                                 ? fmt::format(", with alpha about {:.4g} in {},", constants.alpha->value,
                                               constants::name_of(constants.norm))
                                 : "";
    return fmt::format("Coercivity of {}{} is {}.", subject(formulation), size,
                       constants.alpha_lower.value_or(0) > 0 ? "proven" : "estimated, not proven");
  }
  std::string posed;
  if (constants.is_well_posed == true)
    posed = " The problem is still well posed: inf-sup is positive.";
  else if (constants.is_well_posed == false)
    posed = " The problem is not well posed: inf-sup is zero.";
  if (!constants.is_coercive)
    return fmt::format("Undecided: alpha of {} cannot be told from zero.{}", subject(formulation), posed);
  return fmt::format("Not coercive: alpha of {} is not positive.{}", subject(formulation), posed);
}

std::string answer(const std::optional<bool>& truth) {
  return !truth ? "-" : *truth ? "yes" : "no";
}

std::optional<double> value_of(const std::optional<constants::Estimated>& constant) {
  return constant ? std::optional(constant->value) : std::nullopt;
}

std::optional<double> printable_lower(const constants::Constants& constants) {
  const auto& lower = constants.alpha_lower;
  return lower ? std::optional(*lower - 1e-6 * std::abs(*lower)) : std::nullopt;
}

Json constants_json(const constants::Constants& constants) {
  const auto truth = [](const std::optional<bool>& value) { return value ? Json(*value) : Json(); };
  Json json = result_object();
  json["norm"] = constants::name_of(constants.norm);
  json["coercive"] = truth(constants.is_coercive);
  json["well_posed"] = truth(constants.is_well_posed);
  json["alpha"] = {{"discrete", or_null(discrete(constants))},
                   {"estimate", or_null(value_of(constants.alpha))},
                   {"uncertainty", uncertainty_of(constants.alpha)},
                   {"lower", or_null(constants.alpha_lower)}};
  json["continuity"] = or_null(value_of(constants.continuity));
  json["inf_sup"] = or_null(value_of(constants.inf_sup));
  json["poincare"] = or_null(value_of(constants.poincare));
  json["embedding"] = or_null(value_of(constants.embedding));
  json["uncertainty"] = {{"continuity", uncertainty_of(constants.continuity)},
                         {"inf_sup", uncertainty_of(constants.inf_sup)},
                         {"poincare", uncertainty_of(constants.poincare)},
                         {"embedding", uncertainty_of(constants.embedding)}};
  json["levels"] = Json::array();
  for (int k = 0; k < count(constants.levels); ++k) {
    const constants::Level& level = constants.levels[k];
    json["levels"].push_back({{"dofs", level.n_dofs}, {"degree", level.degree}, {"alpha", level.alpha}});
  }
  return json;
}

std::vector<Section> constants_sections(const forms::Formulation& formulation,
                                        const constants::Constants& constants) {
  Section table{"Refinement", {{"unknowns", "degree", "alpha", "rate"}}};
  for (int k = 0; k < count(constants.levels); ++k) {
    const constants::Level& level = constants.levels[k];
    const auto rate = rate_at(constants, k);
    table.rows.push_back({std::to_string(level.n_dofs), std::to_string(level.degree), figure(level.alpha, 10),
                          rate ? fmt::format("{:.1f}", *rate) : "-"});
  }
  Section all{fmt::format("Constants in {}", constants::name_of(constants.norm)),
              {{"constant", "value", "kind"}}};
  const auto add = [&](const std::string& name, const std::optional<constants::Estimated>& constant) {
    all.rows.push_back({name, figure(value_of(constant), 7),
                        !constant             ? ""
                        : constant->error > 0 ? "estimated, to " + figure(constant->error, 1)
                                              : "estimated"});
  };
  all.rows.push_back({"alpha, discrete", figure(discrete(constants), 7),
                      "measured: an upper bound, which proves nothing if positive"});
  add("alpha, estimate", constants.alpha);
  const auto lower = printable_lower(constants);
  all.rows.push_back({"alpha, lower", figure(lower, 7), lower ? "proven" : ""});
  add("continuity", constants.continuity);
  add(formulation.form.has(forms::Role::multiplier) ? "inf-sup of the constraint" : "inf-sup",
      constants.inf_sup);
  add("Poincare", constants.poincare);
  if (formulation.dim() == 1)
    all.rows.push_back({"embedding of H1 in C0", figure(value_of(constants.embedding), 7), "closed form"});
  else
    add("embedding of H2 in C0", constants.embedding);
  return {table, all};
}

Json coarse_estimate_json(const constants::Constants& constants) {
  return {{"norm", constants::name_of(constants.norm)}, {"alpha", or_null(discrete(constants))}};
}

Section coarse_estimate_section(const forms::Formulation& formulation,
                                const constants::Constants& constants) {
  return {
      "Coercivity",
      {},
      {fmt::format("alpha of {} in {} is at most {:.4g} (measured on a coarse mesh)", subject(formulation),
                   constants::name_of(constants.norm), discrete(constants).value_or(NAN))}};
}

} // namespace pinncheck::report
