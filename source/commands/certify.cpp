#include "analysis/verification.h"
#include "commands/command.h"
#include "proof/attempt.h"
#include "proof/certificate.h"
#include "report/verify_report.h"
#include "support/interrupt.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck {
namespace {

const std::vector<std::string>& figure_names() {
  static const std::vector<std::string> names{"residual_sup", "boundary_sup", "c0_error", "energy_error"};
  return names;
}

/// The figure that a requirement names.
int figure_of(const std::string& text) {
  const std::string name(trimmed(std::string_view(text).substr(0, text.find('='))));
  const auto found = std::find(figure_names().begin(), figure_names().end(), name);
  if (found == figure_names().end())
    throw InputError(fmt::format("--require {}: '{}' is no figure here.{} Write one of: {}.", text, name,
                                 suggestion(name, figure_names()), joined(figure_names())));
  return static_cast<int>(found - figure_names().begin());
}

/// Widened, so that the printed figures are bounds too.
std::string lower_text(const Enclosure& enclosure) {
  return figure(enclosure.lower * (1 - 1e-4), 5);
}
std::string upper_text(const Enclosure& enclosure) {
  return figure(if_finite(enclosure.upper * (1 + 1e-4)), 5);
}

std::string verdict_on(const Certificate& found) {
  for (const auto& [name, enclosure] : {std::pair{"largest error", found.uniform_error},
                                        {"error in the energy norm", found.energy_error},
                                        {"error has no proven bound; the largest residual", found.residual}})
    if (std::isfinite(enclosure.upper))
      return fmt::format("The {} is proven to lie between {} and {}.", name, lower_text(enclosure),
                         upper_text(enclosure));
  return "Neither the error nor the residual has a proven upper bound.";
}

void add_enclosures(const Problem& problem, const std::vector<Enclosure>& enclosures, Findings& findings) {
  const auto has = [&](auto member) {
    return std::any_of(problem.domain.mesh.cells.begin(), problem.domain.mesh.cells.end(),
                       [&](const Cell& cell) { return !(cell.*member).empty(); });
  };
  std::string domain = "the mesh, with its straight cells";
  if (has(&Cell::rounds))
    domain = "the shapes, with exact circles and spheres";
  else if (has(&Cell::bulges))
    domain = problem.file.mesh.empty() ? "the shapes" : "the mesh, with its cells of second order";
  Section table{"Enclosures (proven)", {{"figure", "lower", "upper"}}, {"They are about " + domain + "."}};
  for (int k = 0; k < count(enclosures); ++k) {
    const std::optional<double> upper = if_finite(enclosures[k].upper);
    findings.json[figure_names()[k]] = {{"lower", enclosures[k].lower}, {"upper", or_null(upper)}};
    table.rows.push_back({figure_names()[k], lower_text(enclosures[k]), upper_text(enclosures[k])});
  }
  findings.json["domain"] = domain;
  findings.sections.push_back(table);
}

void add_hypotheses(const std::vector<Hypothesis>& hypotheses, Findings& findings) {
  Section table{"Hypotheses of the bounds on the error", {{"hypothesis", "established by"}}};
  findings.json["hypotheses"] = Json::array();
  for (const auto& [claim, evidence] : hypotheses) {
    findings.json["hypotheses"].push_back({{"claim", claim}, {"evidence", evidence}});
    table.rows.push_back({claim, evidence});
  }
  if (!hypotheses.empty())
    findings.sections.push_back(table);
}

/// They need the reference, which the proof does not. So nothing that goes wrong here touches the bounds.
void add_pictures(const Problem& problem, const Ansatz& ansatz, Findings& findings) {
  std::string failure;
  try {
    failure = failure_of([&] {
      const Verification verification = verify_networks(problem, {ansatz});
      add_drawing(problem, verification, verification.verdicts[0], findings);
    });
  } catch (const InputError& error) {
    failure = error.what();
  }
  if (failure.empty())
    findings.warnings.emplace_back("The pictures and fields.vtu are estimates, and no part of the proof.");
  else
    findings.warnings.push_back("The report has no pictures: " + failure +
                                (failure.ends_with('.') ? "" : "."));
}

} // namespace

Outcome certify(const CertifyOptions& options) {
  return run_command(options.out, [&](Findings& findings) {
    if (!(options.gap > 1 && options.gap < 1e6) || !(options.time_limit > 0 && options.time_limit < 1e7))
      throw InputError(
          "--gap is a ratio above 1, as 1.05 is, and --time-limit a positive number of seconds.");
    std::vector<std::pair<int, double>> limits;
    for (const std::string& text : options.requirements)
      limits.emplace_back(figure_of(text), limit_of(text));
    const Problem problem = load_problem(load_problem_file(options.problem), findings);
    const Ansatz ansatz = network_ansatz(
        problem, load_network(options.network, options.problem.activation, problem.file, findings));
    check_finite(problem, ansatz);

    const InterruptGuard guard(InterruptGuard::Effect::unwind);
    const Certificate certificate = certify_network(problem, ansatz, options.gap, options.time_limit);
    append(findings.warnings, ansatz.notes());
    append(findings.warnings, certificate.warnings);
    const std::vector<Enclosure> enclosures{certificate.residual, certificate.boundary,
                                            certificate.uniform_error, certificate.energy_error};
    add_enclosures(problem, enclosures, findings);
    add_hypotheses(certificate.hypotheses, findings);
    std::vector<Judgement> judgements;
    for (const auto& [k, limit] : limits)
      judgements.push_back({figure_names()[k], limit, if_finite(enclosures[k].upper),
                            enclosures[k].upper <= limit  ? Ruling::met
                            : enclosures[k].lower > limit ? Ruling::failed
                                                          : Ruling::undecided});
    add_judgements(judgements, findings);
    findings.verdict = verdict_on(certificate);
    findings.json["interrupted"] = certificate.is_interrupted;
    if (certificate.is_interrupted)
      findings.warnings.emplace_back("The proofs were interrupted. The bounds so far are valid.");
    if (!options.out.empty())
      add_pictures(problem, ansatz, findings);
  });
}

} // namespace pinncheck
