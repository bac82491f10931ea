#include "report/verify_report.h"

#include "plotting/plot.h"
#include "reference/verifier.h"
#include "report/functionals_report.h"
#include "report/history_report.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::report {
namespace {

using reference::Coverage;

std::string name_of(reference::Ruling ruling) {
  // In the order of the enum.
  constexpr std::array names{"met", "undecided", "failed"};
  return names.at(static_cast<int>(ruling));
}

Json point_json(const std::vector<double>& coordinates) {
  return coordinates.empty() ? Json() : Json(coordinates);
}

std::string point_text(std::vector<double> coordinates, bool has_time) {
  if (coordinates.empty())
    return "";
  const double time = coordinates.back();
  if (has_time)
    coordinates.pop_back();
  return describe(point_at(coordinates), time,
                  {.space = count(coordinates), .has_time = has_time, .has_domain = !coordinates.empty()});
}

/// That in L2, or else in the first of the norms that were asked for.
std::optional<double> first_relative_error(const FieldErrors& errors) {
  if (errors.norms.empty())
    return std::nullopt;
  const Expected<NormError>& error = errors.norms.begin()->second;
  return error ? error->relative.optional() : std::nullopt;
}

struct NamedError {
  Norm norm = Norm::l2;
  std::string name;
  Expected<NormError> error;
};

/// The norms, and then the broken ones.
std::vector<NamedError> all_errors(const FieldErrors& quantity, Coverage coverage) {
  std::vector<NamedError> all;
  for (const auto& [norm, error] : quantity.norms)
    all.push_back({norm, reference::name_of(norm, coverage), error});
  for (const auto& [norm, error] : quantity.broken_norms)
    all.push_back({norm, reference::name_of(norm) + reference::broken_suffix, error});
  return all;
}

std::vector<std::string> error_row(const std::string& name, const Expected<NormError>& error) {
  if (!error)
    return {name, "-", "-", "-"};
  return {name, figure(error->value), percent(error->relative.optional()), figure(error->uncertainty, 2)};
}

Section own_norms_section(const std::vector<OwnNormError>& errors) {
  Section section{"Error in the norms of [norms] (estimated)",
                  {{"norm", "error", "relative", "uncertainty"}}};
  for (const auto& [name, error] : errors)
    section.rows.push_back(error_row(name, error));
  return section;
}

Json errors_json(const std::vector<FieldErrors>& errors, Coverage coverage) {
  Json json = Json::object();
  for (const FieldErrors& quantity : errors)
    for (const auto& [norm, name, error] : all_errors(quantity, coverage)) {
      Json& entry = json[quantity.name][name] = error_json(error);
      if (norm == Norm::c0)
        entry["at"] = point_json(quantity.worst_point);
    }
  return json;
}

Section errors_section(const FieldErrors& quantity, Coverage coverage, const std::string& status,
                       bool has_time) {
  Section section{fmt::format("Error of {} ({})", quantity.name, status),
                  {{"norm", "error", "relative", "uncertainty"}}};
  for (const auto& [norm, name, error] : all_errors(quantity, coverage)) {
    std::vector<std::string>& row = section.rows.emplace_back(error_row(name, error));
    if (norm == Norm::c0 && error)
      row.push_back("at " + point_text(quantity.worst_point, has_time));
  }
  return section;
}

/// `json` with the norms after its own keys.
Json residual_json(const ResidualNorms& norms, Json json = Json::object()) {
  json["l2"] = or_null(norms.l2.optional());
  json["max"] = or_null(norms.max.optional());
  json["at"] = point_json(norms.worst_point);
  return json;
}

void add_residuals(const Residuals& residuals, bool has_domain, Json& json) {
  json["residual"] = residual_json(residuals.interior);
  for (const ResidualNorms& equation : residuals.equations)
    json["residual"]["equations"][equation.part] = residual_json(equation);
  if (const std::optional<DualNorm>& dual = residuals.weak)
    json["residual"]["dual"] = {{"value", or_null(dual->value.optional())},
                                {"uncertainty", dual->value ? Json(dual->uncertainty) : Json()},
                                {"norm", reference::name_of(dual->norm)}};
  if (residuals.initial) {
    json["initial"] = residual_json(*residuals.initial);
    json["initial"]["parts"] = Json::array();
    for (const ResidualNorms& condition : residuals.initial_conditions)
      json["initial"]["parts"].push_back(residual_json(condition, {{"condition", condition.name}}));
  }
  for (const ResidualNorms& jump : residuals.value_jumps)
    json["value_jumps"].push_back(residual_json(jump, {{"between", jump.name}}));
  for (const ResidualNorms& equation : residuals.own_equations)
    json["own_residuals"]["equations"][equation.part] = residual_json(equation);
  for (const ResidualNorms& condition : residuals.own_conditions)
    json["own_residuals"]["boundary"].push_back(
        residual_json(condition, {{"on", condition.part}, {"condition", condition.name}}));
  if (!has_domain)
    return;
  json["boundary"] = residual_json(residuals.boundary);
  json["boundary"]["parts"] = Json::array();
  for (const ResidualNorms& condition : residuals.conditions)
    json["boundary"]["parts"].push_back(
        residual_json(condition, {{"on", condition.part}, {"condition", condition.name}}));
  json["interfaces"] = Json::array();
  for (const ResidualNorms& interface : residuals.interfaces)
    json["interfaces"].push_back(residual_json(interface, {{"between", interface.name}}));
}

Section residuals_section(const Residuals& residuals) {
  Section section{"Residuals of the network (measured)", {{"where", "what", "l2", "max", "at"}}};
  const auto add_row = [&](const std::string& where, const std::string& what, const ResidualNorms& norms) {
    section.rows.push_back({one_line(where), one_line(what), figure(norms.l2.optional()),
                            figure(norms.max.optional()),
                            point_text(norms.worst_point, residuals.initial.has_value())});
  };
  for (const ResidualNorms& equation : residuals.equations)
    add_row("inside", equation.name, equation);
  for (const ResidualNorms& condition : residuals.conditions)
    add_row(condition.part, condition.name, condition);
  for (const ResidualNorms& condition : residuals.initial_conditions)
    add_row("initially", condition.name, condition);
  for (const ResidualNorms& interface : residuals.interfaces)
    add_row(interface.name, "jump in flux", interface);
  for (const ResidualNorms& jump : residuals.value_jumps)
    add_row(jump.name, "jump in value", jump);
  for (const ResidualNorms& equation : residuals.own_equations)
    add_row("inside, own outputs", equation.name, equation);
  for (const ResidualNorms& condition : residuals.own_conditions)
    add_row(condition.part + ", own outputs", condition.name, condition);
  if (const std::optional<DualNorm>& dual = residuals.weak; dual && dual->value)
    section.notes.push_back(fmt::format(
        "The weak residual, for test functions in {}, has the dual norm {} (estimated from below, to {}).",
        reference::name_of(dual->norm), figure(*dual->value), figure(dual->uncertainty, 1)));
  return section;
}

} // namespace

Json verification_json(const Verification& verification) {
  Json json = result_object();
  json["network"] = verification.network;
  json["errors"] = errors_json(verification.errors, Coverage::domain);
  for (const auto& [name, error] : verification.own_norms)
    json["norms"][name] = error_json(error);
  add_functionals(verification.functionals, Columns::with_network, json);
  if (verification.history)
    add_history(*verification.history, json);
  if (verification.residuals)
    add_residuals(*verification.residuals, !verification.history || verification.history->has_domain, json);
  json["reference"] = reference_json(verification.reference);
  if (verification.coercivity)
    json["coercivity"] = {{"norm", reference::name_of(verification.coercivity->norm)},
                          {"alpha", or_null(verification.coercivity->alpha_upper.optional())}};
  return json;
}

std::vector<Section> verification_sections(const Verification& verification) {
  std::vector<Section> sections;
  if (!verification.failure)
    for (const FieldErrors& quantity : verification.errors)
      if (!quantity.norms.empty())
        sections.push_back(
            errors_section(quantity, Coverage::domain, "estimated", verification.history.has_value()));
  if (!verification.own_norms.empty() && !verification.failure)
    sections.push_back(own_norms_section(verification.own_norms));
  if (!verification.functionals.empty())
    sections.push_back(
        functionals_section(verification.functionals, Columns::with_network,
                            verification.history ? std::optional(verification.history->end) : std::nullopt));
  if (verification.history && !verification.failure)
    sections.push_back(history_section(*verification.history));
  if (verification.residuals)
    sections.push_back(residuals_section(*verification.residuals));
  if (verification.reference)
    sections.push_back(reference_section(*verification.reference));
  else if (!verification.failure)
    sections.push_back({"Reference", {}, {"[exact], which satisfies the equations and the conditions"}});
  return sections;
}

Json sampled_json(const forms::Formulation& formulation, const reference::SampledErrors& sampled) {
  Verification blank;
  for (const problem::Quantity& quantity : formulation.problem.quantities) {
    blank.errors.emplace_back().name = quantity.name;
    for (const Norm norm : reference::norms_of(formulation, quantity.name))
      blank.errors.back().norms[norm] = Absence{"it needs the network"};
  }
  blank.residuals = Residuals{};
  blank.reference = sampled.reference;
  if (formulation.problem.evolution)
    blank.residuals->initial = ResidualNorms{};
  Json json = verification_json(blank);
  json.erase("network");
  json["points"] = sampled.n_points;
  json["sampled"] = errors_json(sampled.errors, Coverage::points);
  return json;
}

std::vector<Section> sampled_sections(const forms::Formulation& formulation,
                                      const reference::SampledErrors& sampled) {
  std::vector<Section> sections;
  for (const FieldErrors& quantity : sampled.errors)
    sections.push_back(errors_section(quantity, Coverage::points,
                                      "sampled at " + counted(sampled.n_points, "point"),
                                      formulation.problem.evolution.has_value()));
  if (sampled.reference)
    sections.push_back(reference_section(*sampled.reference));
  return sections;
}

Json reference_json(const std::optional<ReferenceSummary>& summary) {
  if (!summary)
    return {{"dofs", nullptr}, {"degree", nullptr}, {"error_estimate", nullptr}};
  Json json{
      {"dofs", summary->n_dofs}, {"degree", summary->degree}, {"error_estimate", summary->relative_l2_error}};
  for (const ReferenceSummary::Element& element : summary->elements)
    json["elements"][element.field] = {{"family", element.family}, {"degree", element.degree}};
  if (summary->n_steps > 0) {
    json["steps"] = summary->n_steps;
    json["time_degree"] = summary->time_degree;
  }
  return json;
}

Section reference_section(const ReferenceSummary& summary) {
  std::vector<std::string> elements;
  for (const ReferenceSummary::Element& element : summary.elements)
    elements.push_back(fmt::format("{}: {} elements of degree {}", element.field,
                                   element.family == "nedelec" ? "Nédélec" : "Lagrange", element.degree));
  if (summary.n_steps > 0)
    elements.push_back(
        fmt::format("{} Radau IIA steps of degree {} in time", summary.n_steps, summary.time_degree));
  return {.title = "Reference",
          .notes = {joined(elements, "; "),
                    fmt::format("{} unknown{}; relative L2 error {} (estimated)", summary.n_dofs,
                                summary.n_dofs == 1 ? "" : "s", figure(summary.relative_l2_error, 2))}};
}

std::vector<plotting::Figure> convergence_plots(const reference::ComputedSolution& computed) {
  if (computed.history.size() < 2)
    return {};
  plotting::Plot plot{.title = "Convergence of the reference",
                      .x_label = "unknowns",
                      .y_label = "relative L2 error (estimated)",
                      .series = {{""}}};
  for (const reference::RefinementCycle& cycle : computed.history)
    plot.series[0].points.emplace_back(cycle.n_dofs, cycle.relative_l2_error);
  return {plotting::to_figure("Convergence", plot)};
}

Json requirements_json(const std::vector<reference::RequirementCheck>& checks) {
  Json json = Json::array();
  for (const reference::RequirementCheck& check : checks)
    json.push_back({{"key", check.key},
                    {"limit", check.limit},
                    {"value", or_null(check.value)},
                    {"result", name_of(check.ruling)}});
  return json;
}

Section requirements_section(const std::vector<reference::RequirementCheck>& checks) {
  Section section{"Requirements", {{"figure", "value", "limit", "result"}}};
  for (const reference::RequirementCheck& check : checks)
    section.rows.push_back(
        {check.key, figure(check.value), fmt::format("{}", check.limit), name_of(check.ruling)});
  return section;
}

std::string errors_summary(const std::vector<FieldErrors>& errors, Coverage coverage, bool has_time) {
  const auto n_fields = std::ranges::count_if(errors, &FieldErrors::is_field);
  const auto rank = [](const FieldErrors& field) {
    return std::pair(!field.norms.empty(), first_relative_error(field));
  };
  const FieldErrors& worst = *std::ranges::max_element(errors.begin(), errors.begin() + n_fields, {}, rank);
  const auto& [norm, error] = *worst.norms.begin();
  if (!error)
    return fmt::format("The error of {} is not known: {}.", worst.name, error.reason());

  std::string text = n_fields > 1 ? fmt::format("Of the fields, the worst is {}, which", worst.name)
                                  : "The network's " + worst.name;
  const std::string name_of_l2 = coverage == Coverage::domain ? "L2" : "root mean square";
  text += fmt::format(" is off by {} in {}",
                      error->relative ? percent(*error->relative) : figure(error->value, 3),
                      norm == Norm::l2 ? name_of_l2 : reference::name_of(norm));
  if (const auto largest = worst.norms.find(Norm::c0); largest != worst.norms.end() && largest->second)
    text += fmt::format(", and by up to {:.3g} at {}", largest->second->value,
                        point_text(worst.worst_point, has_time));
  for (const FieldErrors& quantity : errors)
    if (!quantity.is_field && first_relative_error(quantity) > first_relative_error(worst))
      text += fmt::format("; {} is off by {}", quantity.name, percent(first_relative_error(quantity)));
  return text + (coverage == Coverage::domain ? " (estimated)." : " (sampled).");
}

std::string verification_summary(const Verification& verification) {
  if (verification.failure)
    return "The error is not known, since there is no reference; the residuals are measured below.";
  const std::optional<ErrorHistory>& history = verification.history;
  std::string text = errors_summary(verification.errors, Coverage::domain, history.has_value());
  std::vector<std::string> functionals;
  for (const FunctionalValue& functional : verification.functionals)
    if (const std::optional<double> relative = relative_error_of(functional))
      functionals.push_back(fmt::format("{} by {}", functional.name, percent(relative)));
  if (!functionals.empty())
    text += fmt::format(" Of the functionals, it misses {}.", joined(functionals));
  if (history && history->cut_short)
    text += fmt::format(" That holds only up to t = {:g}, where the reference ends.", history->trusted_until);
  return text;
}

std::optional<std::string> error_of(const Verification& verification) {
  if (verification.failure || !verification.history)
    return verification.failure;
  return verification.history->cut_short;
}

} // namespace pinncheck::report
