#include "report/verify_report.h"

#include "support/text.h"

#include "report/plot.h"
#include <fmt/format.h>

namespace pinncheck {
namespace {

constexpr std::array<std::string_view, 3> rulings{"met", "undecided", "failed"};

Json norm_json(const NormError& error, const Point& worst, int dim) {
  const bool exists = error.absence.empty();
  Json json{{"value", exists ? Json(error.value) : Json()},
            {"relative", or_null(error.relative())},
            {"uncertainty", exists ? Json(error.uncertainty) : Json()}};
  if (error.norm == "c0" || error.norm == "max")
    json["at"] = exists ? coordinates(worst, dim) : Json();
  return json;
}

/// Without a reference, every norm is there, and null.
std::vector<QuantityErrors> errors_or_blanks(const Problem& problem, const Verdict& verdict) {
  std::vector<QuantityErrors> errors = verdict.errors;
  for (int q = 0; q < count(problem.quantities) && verdict.errors.empty(); ++q) {
    errors.push_back({problem.quantities[q].name});
    for (const std::string& norm : norms_of(problem, problem.quantities[q].name))
      errors.back().norms.push_back({norm, "there is no reference"});
  }
  return errors;
}

Json misfit_json(const Misfit& misfit, int dim, Json json = Json::object()) {
  json["l2"] = or_null(misfit.l2);
  json["max"] = or_null(misfit.max);
  json["at"] = misfit.max.value_or(0) > 0 ? coordinates(misfit.at, dim) : Json();
  return json;
}

std::vector<std::string> misfit_row(const std::string& kind, const std::string& what, const Misfit& misfit,
                                    int dim) {
  return {kind, one_line(what), figure(misfit.l2), figure(misfit.max),
          misfit.max.value_or(0) > 0 ? describe(misfit.at, dim) : ""};
}

std::string element_of(const Problem& problem, const Field& f) {
  return problem.form.roles[f.first] == Role::edge ? "nedelec" : "lagrange";
}

int degree_of(const Problem& problem, const Field& f, const Reference& reference) {
  return reference.solution.degree - (problem.form.roles[f.first] == Role::multiplier ? 1 : 0);
}

Section errors_section(const Problem& problem, const QuantityErrors& quantity) {
  Section section{fmt::format("Error of {} (estimated)", quantity.name),
                  {{"norm", "error", "relative", "uncertainty"}}};
  for (const NormError& error : quantity.norms) {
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

Json verdict_json(const Problem& problem, const Verification& verification, const Verdict& verdict) {
  const int dim = problem.dim();
  Json json = result_object();
  json["network"] = verdict.ansatz.name;
  for (const QuantityErrors& quantity : errors_or_blanks(problem, verdict))
    for (const NormError& error : quantity.norms)
      json["errors"][quantity.name][error.norm] = norm_json(error, quantity.worst, dim);
  const Residuals& residuals = verdict.residuals;
  json["residual"] = misfit_json(residuals.interior, dim);
  for (const Misfit& equation : residuals.equations)
    json["residual"]["equations"][equation.part] = misfit_json(equation, dim);
  json["boundary"] = misfit_json(residuals.boundary, dim);
  json["boundary"]["parts"] = Json::array();
  for (const Misfit& condition : residuals.conditions)
    json["boundary"]["parts"].push_back(
        misfit_json(condition, dim, {{"on", condition.part}, {"condition", condition.name}}));
  json["interfaces"] = Json::array();
  for (const Misfit& interface : residuals.interfaces)
    json["interfaces"].push_back(misfit_json(interface, dim, {{"between", interface.name}}));
  json["reference"] = reference_json(
      problem, verification.reference && problem.exact.empty() ? &*verification.reference : nullptr);
  return json;
}

std::vector<Section> verdict_sections(const Problem& problem, const Verification& verification,
                                      const Verdict& verdict) {
  std::vector<Section> sections;
  for (const QuantityErrors& quantity : verdict.errors)
    sections.push_back(errors_section(problem, quantity));
  Section residuals{"Residuals of the network (measured)", {{"where", "what", "l2", "max", "at"}}};
  for (const Misfit& equation : verdict.residuals.equations)
    residuals.rows.push_back(misfit_row("inside", equation.name, equation, problem.dim()));
  for (const Misfit& condition : verdict.residuals.conditions)
    residuals.rows.push_back(misfit_row(one_line(condition.part), condition.name, condition, problem.dim()));
  for (const Misfit& interface : verdict.residuals.interfaces)
    residuals.rows.push_back(misfit_row(one_line(interface.name), "jump in flux", interface, problem.dim()));
  sections.push_back(residuals);
  if (!problem.exact.empty() && verification.failure.empty())
    sections.push_back({"Reference", {}, {"[exact], which satisfies the equations and the conditions"}});
  else if (verification.reference)
    sections.push_back(reference_section(problem, *verification.reference));
  return sections;
}

Json sampled_json(const Problem& problem, const SampledErrors& sampled) {
  Json json = verdict_json(problem, {}, {});
  json.erase("network");
  json["reference"] = reference_json(problem, sampled.reference ? &*sampled.reference : nullptr);
  json["points"] = sampled.points;
  for (const QuantityErrors& quantity : sampled.errors)
    for (const NormError& error : quantity.norms)
      json["sampled"][quantity.name][error.norm] = norm_json(error, quantity.worst, problem.dim());
  return json;
}

std::vector<Section> sampled_sections(const Problem& problem, const SampledErrors& sampled) {
  std::vector<Section> sections;
  for (const QuantityErrors& quantity : sampled.errors)
    sections.emplace_back(errors_section(problem, quantity)).title =
        fmt::format("Error of {} (sampled at {})", quantity.name, counted(sampled.points, "point"));
  if (sampled.reference)
    sections.push_back(reference_section(problem, *sampled.reference));
  return sections;
}

Json reference_json(const Problem& problem, const Reference* reference) {
  if (reference == nullptr)
    return {{"dofs", nullptr}, {"degree", nullptr}, {"error_estimate", nullptr}};
  Json json{{"dofs", reference->solution.unknowns},
            {"degree", reference->solution.degree},
            {"error_estimate", reference->history.back().error}};
  for (const Field& f : problem.fields())
    json["elements"][f.name] = {{"family", element_of(problem, f)},
                                {"degree", degree_of(problem, f, *reference)}};
  return json;
}

Section reference_section(const Problem& problem, const Reference& reference) {
  std::vector<std::string> elements;
  for (const Field& f : problem.fields())
    elements.push_back(fmt::format("{}: {} elements of degree {}", f.name,
                                   element_of(problem, f) == "nedelec" ? "Nédélec" : "Lagrange",
                                   degree_of(problem, f, reference)));
  return {"Reference",
          {},
          {joined(elements, "; "),
           fmt::format("{} unknowns; relative L2 error {} (estimated)", reference.solution.unknowns,
                       figure(reference.history.back().error, 2))}};
}

Json judgements_json(const std::vector<Judgement>& judgements) {
  Json json = Json::array();
  for (const Judgement& judgement : judgements)
    json.push_back({{"key", judgement.key},
                    {"limit", judgement.limit},
                    {"value", or_null(judgement.value)},
                    {"result", rulings.at(static_cast<int>(judgement.ruling))}});
  return json;
}

Section judgements_section(const std::vector<Judgement>& judgements) {
  Section section{"Requirements", {{"figure", "value", "limit", "result"}}};
  for (const Judgement& judgement : judgements)
    section.rows.push_back({judgement.key, figure(judgement.value), fmt::format("{}", judgement.limit),
                            std::string(rulings.at(static_cast<int>(judgement.ruling)))});
  return section;
}

std::string errors_verdict(const Problem& problem, const std::vector<QuantityErrors>& errors) {
  if (errors.empty())
    return "The error is not known, since there is no reference; the residuals are measured below.";
  const QuantityErrors& worst = *std::max_element(
      errors.begin(), errors.begin() + count(problem.fields()),
      [](const auto& a, const auto& b) { return a.norms[0].relative() < b.norms[0].relative(); });
  const NormError& mean = worst.norms.front();
  const NormError& largest = worst.norms.back();
  if (!mean.absence.empty())
    return fmt::format("The error of {} is not known: {}.", worst.name, mean.absence);
  std::string others;
  for (const QuantityErrors& quantity : errors)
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

Figure convergence_plot(const Reference& reference) {
  Plot plot{"Convergence of the reference", "unknowns", true, {{"relative L2 error (estimated)"}}};
  for (const Cycle& cycle : reference.history)
    plot.series[0].points.emplace_back(cycle.unknowns, cycle.error);
  return to_figure("Convergence", plot);
}

} // namespace pinncheck
