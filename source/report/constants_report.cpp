#include "report/constants_report.h"

#include "report/constants_words.h"
#include "report/levels_report.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

#include <numbers>

namespace pinncheck::report {
namespace {

using constants::Constants;

/// Of the figures in the table of the constants.
constexpr int significant_digits = 7;

/// That of the finest space.
std::optional<double> discrete_alpha(const Constants& constants) {
  if (constants.levels.empty() || std::isnan(constants.levels.back().alpha))
    return std::nullopt;
  return constants.levels.back().alpha;
}

Json uncertainty_json(const Expected<Estimate>& constant) {
  return constant ? Json(constant->uncertainty) : Json();
}

/// The entry of the column "kind".
std::string kind_of(const Expected<Estimate>& constant) {
  if (!constant)
    return "";
  return constant->uncertainty > 0 ? "estimated, to " + figure(constant->uncertainty, 1) : "estimated";
}

std::optional<double> angle_of(const Constants& constants) {
  if (!constants.range || constants.is_coercive.optional() != true)
    return std::nullopt;
  return std::arg(constants.range->nearest);
}

std::string name_of_inf_sup(const Constants& constants) {
  return constants.is_saddle ? "inf-sup of the constraint" : "inf-sup";
}

std::vector<std::string> notes_on(const Constants& constants) {
  std::vector<std::string> notes;
  if (const std::optional<constants::KernelSummary>& kernel = constants.kernel)
    notes.push_back(
        kernel->is_left_out
            ? fmt::format("{} is a seminorm here. The {} are left out, a space of dimension {}.",
                          constants.norm_name(), kernel->name, kernel->dimension)
            : fmt::format("{} is a seminorm here: it vanishes on the {}. The form is positive on them, so "
                          "a(v, v) >= alpha |v|^2 holds for all v.",
                          constants.norm_name(), kernel->name));
  if (const std::optional<double> angle = angle_of(constants))
    notes.push_back(
        fmt::format("alpha is the distance of the numerical range from zero: Re(exp(-i angle) a(v, v)) >= "
                    "alpha |v|^2 for the angle {:.6g}, which is {:.4g} degrees.",
                    *angle, *angle * 180 / std::numbers::pi));
  else if (constants.range && constants.is_coercive.has_value())
    notes.emplace_back(
        "Zero lies in the closure of the numerical range, so no angle makes the form coercive.");
  return notes;
}

Section values_section(const forms::Formulation& formulation, const Constants& constants) {
  Section section{
      "Constants in " + constants.norm_name(), {{"constant", "value", "kind"}}, notes_on(constants)};
  const auto add_row = [&](const std::string& name, const std::optional<double>& value,
                           const std::string& kind) {
    section.rows.push_back({name, figure(value, significant_digits), kind});
  };
  const auto add_estimate = [&](const std::string& name, const Expected<Estimate>& constant) {
    add_row(name, value_of(constant), kind_of(constant));
  };
  add_row("alpha, discrete", discrete_alpha(constants),
          constants.has_penalty ? "measured, with a penalty on the elements' kinks"
                                : "measured: an upper bound, which proves nothing if positive");
  add_estimate("alpha, estimate", constants.alpha);
  add_row("alpha, lower", printable_lower(constants), constants.alpha_lower ? "proven" : "");
  add_estimate("continuity", constants.continuity);
  add_estimate(name_of_inf_sup(constants), constants.inf_sup);
  add_estimate("Poincare", constants.poincare);
  if (formulation.dim() == 1)
    add_row("embedding of H1 in C0", value_of(constants.embedding), "closed form");
  else
    add_estimate("embedding of H2 in C0", constants.embedding);
  return section;
}

Section given_space_section(const Constants& constants, const constants::GivenSpace& space) {
  // Enough to compare with another code.
  constexpr int digits = 10;
  std::vector<std::string> elements;
  for (const auto& [field, element] : space.elements)
    elements.push_back(fmt::format("{} in {}", field, element));
  Section section{fmt::format("Constants in {}, for {} (measured)", constants.norm_name(), joined(elements)),
                  {{"constant", "value"},
                   {"alpha, discrete", figure(value_of(constants.alpha), digits)},
                   {"continuity", figure(value_of(constants.continuity), digits)},
                   {name_of_inf_sup(constants), figure(value_of(constants.inf_sup), digits)},
                   {"Poincare", figure(value_of(constants.poincare), digits)}},
                  notes_on(constants)};
  if (space.n_spurious_modes > 0)
    section.notes.push_back(
        fmt::format("The multipliers have {}, which no other function feels. Without those, inf-sup is {}.",
                    counted(space.n_spurious_modes, "spurious mode"), figure(space.reduced_inf_sup, digits)));
  return section;
}

Section modes_section(const Constants& constants) {
  Section section{constants.range ? "Least eigenvalues of the real part, after the turn"
                                  : "Least eigenvalues of the symmetric part",
                  {{"mode", "value", "kind"}}};
  for (const constants::Mode& mode : constants.modes)
    section.rows.push_back({std::to_string(section.rows.size()),
                            figure(value_of(mode.value), significant_digits),
                            constants.given_space ? "measured" : kind_of(mode.value)});
  return section;
}

Json complex_json(const std::vector<std::complex<double>>& numbers) {
  Json json = Json::array();
  for (const std::complex<double> w : numbers)
    json.push_back({w.real(), w.imag()});
  return json;
}

/// The keys that only some operators and options have.
void add_particulars(const Constants& constants, Json& json) {
  if (constants.kernel)
    json["kernel"] = {{"name", constants.kernel->name},
                      {"dimension", constants.kernel->dimension},
                      {"left_out", constants.kernel->is_left_out}};
  if (constants.range) {
    json["alpha"]["angle"] = or_null(angle_of(constants));
    json["numerical_range"] = {{"nearest", complex_json({constants.range->nearest})[0]},
                               {"outline", complex_json(constants.range->outline)},
                               {"rays", complex_json(constants.range->rays)}};
  }
  if (const std::optional<constants::GivenSpace>& space = constants.given_space) {
    for (const auto& [field, element] : space->elements)
      json["space"]["elements"][field] = element;
    json["space"]["refine"] = space->n_refinements;
    if (constants.is_saddle) {
      json["space"]["spurious_modes"] = space->n_spurious_modes;
      json["space"]["reduced_inf_sup"] =
          or_null(space->n_spurious_modes > 0 ? space->reduced_inf_sup : value_of(constants.inf_sup));
    }
  }
  if (constants.lists_modes)
    json["modes"] = Json::array();
  for (const constants::Mode& mode :
       constants.lists_modes ? constants.modes : std::vector<constants::Mode>()) {
    const Expected<Estimate> limit = constants.given_space ? Expected<Estimate>() : mode.value;
    json["modes"].push_back({{"discrete", mode.discrete},
                             {"estimate", or_null(value_of(limit))},
                             {"uncertainty", uncertainty_json(limit)}});
  }
}

} // namespace

Json verdict_json(const Expected<bool>& verdict) {
  return verdict.has_value() ? Json(*verdict) : Json();
}

Json constants_json(const Constants& constants) {
  Json json = result_object();
  // One space gives no estimate of the limit.
  const Expected<Estimate> limit = constants.given_space ? Expected<Estimate>() : constants.alpha;
  json["norm"] = constants.norm_name();
  json["coercive"] = verdict_json(constants.is_coercive);
  json["well_posed"] = verdict_json(constants.is_well_posed);
  json["alpha"] = {{"discrete", or_null(discrete_alpha(constants))},
                   {"estimate", or_null(value_of(limit))},
                   {"uncertainty", uncertainty_json(limit)},
                   {"lower", or_null(constants.alpha_lower.optional())}};
  json["continuity"] = or_null(value_of(constants.continuity));
  json["inf_sup"] = or_null(value_of(constants.inf_sup));
  json["poincare"] = or_null(value_of(constants.poincare));
  json["embedding"] = or_null(value_of(constants.embedding));
  json["uncertainty"] = {{"continuity", uncertainty_json(constants.continuity)},
                         {"inf_sup", uncertainty_json(constants.inf_sup)},
                         {"poincare", uncertainty_json(constants.poincare)},
                         {"embedding", uncertainty_json(constants.embedding)}};
  json["levels"] = levels_json(constants);
  add_particulars(constants, json);
  return json;
}

std::vector<Section> constants_sections(const forms::Formulation& formulation, const Constants& constants) {
  std::vector<Section> sections = levels_sections(constants);
  sections.push_back(constants.given_space ? given_space_section(constants, *constants.given_space)
                                           : values_section(formulation, constants));
  if (constants.lists_modes && !constants.modes.empty())
    sections.push_back(modes_section(constants));
  if (Section meaning = meaning_section(formulation, constants); !meaning.notes.empty())
    sections.push_back(meaning);
  return sections;
}

Section coarse_coercivity_section(const forms::Formulation& formulation, const CoarseCoercivity& coercivity) {
  Section section{
      .title = "Coercivity",
      .notes = {fmt::format("alpha of {} in {} is at most {:.4g} (measured on a coarse mesh)",
                            subject_of_alpha(formulation, formulation.form.has(forms::Role::multiplier)),
                            reference::name_of(coercivity.norm), *coercivity.alpha_upper)}};
  if (*coercivity.alpha_upper < 0)
    section.notes.push_back(fmt::format(
        "So it is not coercive in that norm{}. The problem may still be well posed, and the errors above "
        "do not rest on alpha.",
        formulation.form.axes.empty() ? "" : ", which has no weight for the distance from the axis"));
  return section;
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
