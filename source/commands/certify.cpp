#include "commands/command.h"
#include "forms/built_in_conditions.h"
#include "proof/attempt.h"
#include "proof/certificate.h"
#include "reference/verification.h"
#include "report/verify_report.h"
#include "support/containers.h"
#include "support/interrupt.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::commands {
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
std::string lower_text(const enclosure::Enclosure& enclosure) {
  return report::figure(enclosure.lower * (1 - 1e-4), 5);
}
std::string upper_text(const enclosure::Enclosure& enclosure) {
  return report::figure(report::if_finite(enclosure.upper * (1 + 1e-4)), 5);
}

std::string verdict_on(const proof::Certificate& found) {
  for (const auto& [name, enclosure] : {std::pair{"largest error", found.uniform_error},
                                        {"error in the energy norm", found.energy_error},
                                        {"error has no proven bound; the largest residual", found.residual}})
    if (std::isfinite(enclosure.upper))
      return fmt::format("The {} is proven to lie between {} and {}.", name, lower_text(enclosure),
                         upper_text(enclosure));
  return "Neither the error nor the residual has a proven upper bound.";
}

void add_enclosures(const forms::Formulation& formulation,
                    const std::vector<enclosure::Enclosure>& enclosures, CommandOutput& output) {
  const auto has = [&](auto member) {
    return std::any_of(formulation.coarse_mesh().input.cells.begin(),
                       formulation.coarse_mesh().input.cells.end(),
                       [&](const mesh::Cell& cell) { return !(cell.*member).empty(); });
  };
  std::string domain = "the mesh, with its straight cells";
  if (has(&mesh::Cell::spherical_manifolds))
    domain = "the shapes, with exact circles and spheres";
  else if (has(&mesh::Cell::node_offsets))
    domain =
        formulation.problem.file.mesh.empty() ? "the shapes" : "the mesh, with its cells of second order";
  report::Section table{
      "Enclosures (proven)", {{"figure", "lower", "upper"}}, {"They are about " + domain + "."}};
  for (int k = 0; k < count(enclosures); ++k) {
    const std::optional<double> upper = report::if_finite(enclosures[k].upper);
    output.json[figure_names()[k]] = {{"lower", enclosures[k].lower}, {"upper", report::or_null(upper)}};
    table.rows.push_back({figure_names()[k], lower_text(enclosures[k]), upper_text(enclosures[k])});
  }
  output.json["domain"] = domain;
  output.sections.push_back(table);
}

void add_hypotheses(const std::vector<enclosure::Hypothesis>& hypotheses, CommandOutput& output) {
  report::Section table{"Hypotheses of the bounds on the error", {{"hypothesis", "established by"}}};
  output.json["hypotheses"] = report::Json::array();
  for (const auto& [claim, evidence] : hypotheses) {
    output.json["hypotheses"].push_back({{"claim", claim}, {"evidence", evidence}});
    table.rows.push_back({claim, evidence});
  }
  if (!hypotheses.empty())
    output.sections.push_back(table);
}

/// They need the reference, which the proof does not. So nothing that goes wrong here touches the bounds.
void add_pictures(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                  CommandOutput& output) {
  std::string failure;
  try {
    failure = proof::failure_of([&] {
      const reference::JointVerification verification = reference::verify_networks(formulation, {ansatz});
      add_drawing(formulation, verification, verification.verifications[0], output);
    });
  } catch (const InputError& error) {
    failure = error.what();
  }
  if (failure.empty())
    output.warnings.emplace_back("The pictures and fields.vtu are estimates, and no part of the proof.");
  else
    output.warnings.push_back("The report has no pictures: " + failure + (failure.ends_with('.') ? "" : "."));
}

} // namespace
} // namespace pinncheck::commands

namespace pinncheck {

Outcome certify(const CertifyOptions& options) {
  return commands::run_command(options.out, [&](commands::CommandOutput& output) {
    if (!(options.gap > 1 && options.gap < 1e6) || !(options.time_limit > 0 && options.time_limit < 1e7))
      throw InputError(
          "--gap is a ratio above 1, as 1.05 is, and --time-limit a positive number of seconds.");
    std::vector<std::pair<int, double>> limits;
    for (const std::string& text : options.requirements)
      limits.emplace_back(commands::figure_of(text), reference::limit_of(text));
    const forms::Formulation formulation =
        commands::load_problem(commands::load_problem_file(options.problem), output);
    const problem::Ansatz ansatz =
        forms::checked_ansatz(formulation, commands::load_network(options.network, options.problem.activation,
                                                                  formulation.problem.file, output));
    reference::check_finite(formulation.problem, ansatz);

    const InterruptGuard guard(InterruptGuard::Effect::unwind);
    const proof::Certificate certificate =
        proof::certify_network(formulation, ansatz, options.gap, options.time_limit);
    append(output.warnings, ansatz.notes());
    append(output.warnings, certificate.warnings);
    const std::vector<enclosure::Enclosure> enclosures{certificate.residual, certificate.boundary,
                                                       certificate.uniform_error, certificate.energy_error};
    commands::add_enclosures(formulation, enclosures, output);
    commands::add_hypotheses(certificate.hypotheses, output);
    std::vector<reference::RequirementCheck> judgements;
    for (const auto& [k, limit] : limits)
      judgements.push_back({commands::figure_names()[k], limit, report::if_finite(enclosures[k].upper),
                            enclosures[k].upper <= limit  ? reference::Ruling::met
                            : enclosures[k].lower > limit ? reference::Ruling::failed
                                                          : reference::Ruling::undecided});
    commands::add_requirement_checks(judgements, output);
    output.summary = commands::verdict_on(certificate);
    output.json["interrupted"] = certificate.is_interrupted;
    if (certificate.is_interrupted)
      output.warnings.emplace_back("The proofs were interrupted. The bounds so far are valid.");
    if (!options.out.empty())
      commands::add_pictures(formulation, ansatz, output);
  });
}

} // namespace pinncheck
