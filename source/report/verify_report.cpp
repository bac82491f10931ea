#include "report/verify_report.h"

#include "report/plot.h"
#include "support/containers.h"
#include "support/text.h"
#include <fmt/format.h>

namespace pinncheck::report {
namespace {

constexpr std::array<std::string_view, 3> rulings{"met", "undecided", "failed"};

Json norm_json(const reference::NormError& error, const Point& worst, int dim) {
  const bool exists = error.absence.empty();
  Json json{{"value", exists ? Json(error.value) : Json()},
            {"relative", or_null(error.relative())},
            {"uncertainty", exists ? Json(error.uncertainty) : Json()}};
  if (error.norm == "c0" || error.norm == "max")
    json["at"] = exists ? coordinates(worst, dim) : Json();
  return json;
}

/// Without a reference, every norm is there, and null.
std::vector<reference::QuantityErrors> errors_or_blanks(const forms::Formulation& formulation,
                                                        const reference::Verification& verdict) {
  std::vector<reference::QuantityErrors> errors = verdict.errors;
  for (int q = 0; q < count(formulation.problem.quantities) && verdict.errors.empty(); ++q) {
    errors.push_back({formulation.problem.quantities[q].name});
    for (const std::string& norm : reference::norms_of(formulation, formulation.problem.quantities[q].name))
      errors.back().norms.push_back({norm, "there is no reference"});
  }
  return errors;
}

Json misfit_json(const measure::ResidualNorms& misfit, int dim, Json json = Json::object()) {
  json["l2"] = or_null(misfit.l2);
  json["max"] = or_null(misfit.max);
  json["at"] = misfit.max.value_or(0) > 0 ? coordinates(misfit.at, dim) : Json();
  return json;
}

std::vector<std::string> misfit_row(const std::string& kind, const std::string& what,
                                    const measure::ResidualNorms& misfit, int dim) {
  return {kind, one_line(what), figure(misfit.l2), figure(misfit.max),
          misfit.max.value_or(0) > 0 ? describe(misfit.at, dim) : ""};
}

std::string element_of(const forms::Formulation& formulation, const Field& f) {
  return formulation.form.roles[f.first] == forms::Role::edge ? "nedelec" : "lagrange";
}

int degree_of(const forms::Formulation& formulation, const Field& f, const reference::Reference& reference) {
  return reference.solution.degree - (formulation.form.roles[f.first] == forms::Role::multiplier ? 1 : 0);
}

Section errors_section(const problem::Problem& problem, const reference::QuantityErrors& quantity) {
  Section section{fmt::format("Error of {} (estimated)", quantity.name),
                  {{"norm", "error", "relative", "uncertainty"}}};
  for (const reference::NormError& error : quantity.norms) {
    if (!error.absence.empty()) {
      section.rows.push_back({error.norm, "-", "-", "-"});
      continue;
    }
    section.rows.push_back(
        {error.norm, figure(error.value), percent(error.relative()), figure(error.uncertainty, 2)});
    if (error.norm == "c0" || error.norm == "max")
      section.rows.back().push_back("at " + describe(quantity.worst, problem.dim()));
  }
  return section;
}

} // namespace

Json verification_json(const forms::Formulation& formulation,
                       const reference::JointVerification& verification,
                       const reference::Verification& verdict) {
  const int dim = formulation.dim();
  Json json = result_object();
  json["network"] = verdict.ansatz.name;
  for (const reference::QuantityErrors& quantity : errors_or_blanks(formulation, verdict))
    for (const reference::NormError& error : quantity.norms)
      json["errors"][quantity.name][error.norm] = norm_json(error, quantity.worst, dim);
  const measure::Residuals& residuals = verdict.residuals;
  json["residual"] = misfit_json(residuals.interior, dim);
  for (const measure::ResidualNorms& equation : residuals.equations)
    json["residual"]["equations"][equation.part] = misfit_json(equation, dim);
  json["boundary"] = misfit_json(residuals.boundary, dim);
  json["boundary"]["parts"] = Json::array();
  for (const measure::ResidualNorms& condition : residuals.conditions)
    json["boundary"]["parts"].push_back(
        misfit_json(condition, dim, {{"on", condition.part}, {"condition", condition.name}}));
  json["interfaces"] = Json::array();
  for (const measure::ResidualNorms& interface : residuals.interfaces)
    json["interfaces"].push_back(misfit_json(interface, dim, {{"between", interface.name}}));
  json["reference"] = reference_json(formulation, verification.reference && formulation.problem.exact.empty()
                                                      ? &*verification.reference
                                                      : nullptr);
  return json;
}

std::vector<Section> verification_sections(const forms::Formulation& formulation,
                                           const reference::JointVerification& verification,
                                           const reference::Verification& verdict) {
  std::vector<Section> sections;
  for (const reference::QuantityErrors& quantity : verdict.errors)
    sections.push_back(errors_section(formulation.problem, quantity));
  Section residuals{"Residuals of the network (measured)", {{"where", "what", "l2", "max", "at"}}};
  for (const measure::ResidualNorms& equation : verdict.residuals.equations)
    residuals.rows.push_back(misfit_row("inside", equation.name, equation, formulation.dim()));
  for (const measure::ResidualNorms& condition : verdict.residuals.conditions)
    residuals.rows.push_back(
        misfit_row(one_line(condition.part), condition.name, condition, formulation.dim()));
  for (const measure::ResidualNorms& interface : verdict.residuals.interfaces)
    residuals.rows.push_back(
        misfit_row(one_line(interface.name), "jump in flux", interface, formulation.dim()));
  sections.push_back(residuals);
  if (!formulation.problem.exact.empty() && verification.failure.empty())
    sections.push_back({"Reference", {}, {"[exact], which satisfies the equations and the conditions"}});
  else if (verification.reference)
    sections.push_back(reference_section(formulation, *verification.reference));
  return sections;
}

Json sampled_json(const forms::Formulation& formulation, const reference::SampledErrors& sampled) {
  Json json = verification_json(formulation, {}, {});
  json.erase("network");
  json["reference"] = reference_json(formulation, sampled.reference ? &*sampled.reference : nullptr);
  json["points"] = sampled.points;
  for (const reference::QuantityErrors& quantity : sampled.errors)
    for (const reference::NormError& error : quantity.norms)
      json["sampled"][quantity.name][error.norm] = norm_json(error, quantity.worst, formulation.dim());
  return json;
}

std::vector<Section> sampled_sections(const forms::Formulation& formulation,
                                      const reference::SampledErrors& sampled) {
  std::vector<Section> sections;
  for (const reference::QuantityErrors& quantity : sampled.errors)
    sections.emplace_back(errors_section(formulation.problem, quantity)).title =
        fmt::format("Error of {} (sampled at {})", quantity.name, counted(sampled.points, "point"));
  if (sampled.reference)
    sections.push_back(reference_section(formulation, *sampled.reference));
  return sections;
}

Json reference_json(const forms::Formulation& formulation, const reference::Reference* reference) {
  if (reference == nullptr)
    return {{"dofs", nullptr}, {"degree", nullptr}, {"error_estimate", nullptr}};
  Json json{{"dofs", reference->solution.n_dofs},
            {"degree", reference->solution.degree},
            {"error_estimate", reference->history.back().error}};
  for (const Field& f : formulation.fields())
    json["elements"][f.name] = {{"family", element_of(formulation, f)},
                                {"degree", degree_of(formulation, f, *reference)}};
  return json;
}

Section reference_section(const forms::Formulation& formulation, const reference::Reference& reference) {
  std::vector<std::string> elements;
  for (const Field& f : formulation.fields())
    elements.push_back(fmt::format("{}: {} elements of degree {}", f.name,
                                   element_of(formulation, f) == "nedelec" ? "Nédélec" : "Lagrange",
                                   degree_of(formulation, f, reference)));
  return {"Reference",
          {},
          {joined(elements, "; "),
           fmt::format("{} unknowns; relative L2 error {} (estimated)", reference.solution.n_dofs,
                       figure(reference.history.back().error, 2))}};
}

Json requirements_json(const std::vector<reference::RequirementCheck>& judgements) {
  Json json = Json::array();
  for (const reference::RequirementCheck& judgement : judgements)
    json.push_back({{"key", judgement.key},
                    {"limit", judgement.limit},
                    {"value", or_null(judgement.value)},
                    {"result", rulings.at(static_cast<int>(judgement.ruling))}});
  return json;
}

Section requirements_section(const std::vector<reference::RequirementCheck>& judgements) {
  Section section{"Requirements", {{"figure", "value", "limit", "result"}}};
  for (const reference::RequirementCheck& judgement : judgements)
    section.rows.push_back({judgement.key, figure(judgement.value), fmt::format("{}", judgement.limit),
                            std::string(rulings.at(static_cast<int>(judgement.ruling)))});
  return section;
}

std::string errors_summary(const problem::Problem& problem,
                           const std::vector<reference::QuantityErrors>& errors) {
  if (errors.empty())
    return "The error is not known, since there is no reference; the residuals are measured below.";
  const reference::QuantityErrors& worst = *std::max_element(
      errors.begin(), errors.begin() + count(problem.fields()),
      [](const auto& a, const auto& b) { return a.norms[0].relative() < b.norms[0].relative(); });
  const reference::NormError& mean = worst.norms.front();
  const reference::NormError& largest = worst.norms.back();
  if (!mean.absence.empty())
    return fmt::format("The error of {} is not known: {}.", worst.name, mean.absence);
  std::string others;
  for (const reference::QuantityErrors& quantity : errors)
    if (!quantity.is_field && quantity.norms[0].relative() > mean.relative())
      others += fmt::format("; {} is off by {}", quantity.name, percent(quantity.norms[0].relative()));
  return fmt::format("{}{} is off by {} in {}{}{} ({}).",
                     problem.fields().size() > 1 ? "Of the fields, the worst is " + worst.name + ", which"
                                                 : "The network's ",
                     problem.fields().size() > 1 ? "" : worst.name,
                     mean.relative() ? percent(mean.relative()) : figure(mean.value, 3),
                     mean.norm == "l2" ? "L2" : "root mean square",
                     largest.absence.empty() ? fmt::format(", and by up to {:.3g} at {}", largest.value,
                                                           describe(worst.worst, problem.dim()))
                                             : "",
                     others, mean.norm == "l2" ? "estimated" : "sampled");
}

Figure convergence_plot(const reference::Reference& reference) {
  Plot plot{"Convergence of the reference", "unknowns", true, {{"relative L2 error (estimated)"}}};
  for (const reference::RefinementCycle& cycle : reference.history)
    plot.series[0].points.emplace_back(cycle.n_dofs, cycle.error);
  return to_figure("Convergence", plot);
}

} // namespace pinncheck::report
