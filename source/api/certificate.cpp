#include <fmt/format.h>
#include <pinncheck/certificate.h>
#include <pinncheck/errors.h>

#include "api/call.h"
#include "api/inputs.h"
#include "api/option_checks.h"
#include "network/external.h"
#include "proof/certificate.h"
#include "reference/time_warnings.h"
#include "report/certificate_report.h"
#include "support/containers.h"
#include "support/progress.h"

namespace pinncheck {
namespace {

std::string describe_space(const problem::Problem& problem) {
  const std::vector<mesh::Cell>& cells = problem.coarse_mesh.input.cells;
  if (std::ranges::any_of(cells, [](const mesh::Cell& cell) { return !cell.spherical_manifolds.empty(); }))
    return "the shapes, with exact circles and spheres";
  if (std::ranges::any_of(cells, [](const mesh::Cell& cell) { return !cell.node_offsets.empty(); }))
    return problem.file.mesh.empty() ? "the shapes" : "the mesh, with its cells of second order";
  return "the mesh, with its straight cells";
}

std::string describe_domain(const problem::Problem& problem) {
  if (!problem.evolution)
    return describe_space(problem);
  const std::string times =
      fmt::format("all t from {} to {}", problem.evolution->span.start, problem.evolution->span.end);
  return problem.variables().has_domain ? describe_space(problem) + ", and " + times : times;
}

Certificate to_public(const proof::Certificate& proven) {
  const auto bounds_of = [&](const enclosure::Enclosure& enclosure, const std::string& key) {
    if (std::isfinite(enclosure.upper))
      return Bounds{enclosure.lower, enclosure.upper};
    return Bounds{enclosure.lower, Absence{proven.why_unbounded.at(key)}};
  };
  Certificate certificate;
  certificate.residual_sup = bounds_of(proven.residual, "residual_sup");
  certificate.boundary_sup = bounds_of(proven.boundary, "boundary_sup");
  if (proven.initial)
    certificate.initial_sup = bounds_of(*proven.initial, "initial_sup");
  certificate.c0_error = bounds_of(proven.uniform_error, "c0_error");
  certificate.energy_error = bounds_of(proven.energy_error, "energy_error");
  for (const auto& [figure, bounds] : proven.errors)
    certificate.errors.push_back({figure.field.name, figure.norm, bounds_of(bounds, figure.key())});
  for (const auto& [claim, evidence] : proven.hypotheses)
    certificate.hypotheses.push_back({claim, evidence});
  certificate.is_interrupted = proven.is_interrupted;
  return certificate;
}

} // namespace

Certificate prove_bounds(const Problem& problem, const Network& network, const ProofOptions& options) {
  api::check_options(options);
  return api::result_of_call({}, [&] {
    const forms::Formulation& formulation = api::formulation_of(problem);
    if (problem.has_time() && problem.dim() == 3)
      throw InputError(formulation.problem.file.path.string() +
                       ": proofs cover up to two dimensions plus time, and this has three. 'pinncheck "
                       "verify' measures its residuals.");
    if (const auto& external = network.data().network.graph->external)
      throw ComputationError(fmt::format("{}: nothing can be proven. A proof needs the network's graph, and "
                                         "{}. Write the model without that, "
                                         "or let verify estimate its error.",
                                         network.data().network.source, external->reason));
    const problem::Ansatz ansatz = api::finite_ansatz(problem, network);
    std::vector<std::string> warnings = ansatz.notes();
    if (problem.has_time())
      append(warnings, reference::time_warnings(formulation.problem, ansatz));
    // Only from here on does a stop leave something to return.
    const MonitorScope scope(options.monitor);
    const proof::Certificate proven =
        proof::certify_network(formulation, ansatz, options.gap, options.time_limit);
    Certificate certificate = to_public(proven);
    certificate.domain = describe_domain(formulation.problem);
    certificate.warnings = warnings;
    append(certificate.warnings, proven.warnings);
    if (certificate.is_interrupted)
      certificate.warnings.emplace_back("The proofs were interrupted. The bounds so far are valid.");
    return certificate;
  });
}

std::string to_json(const Certificate& certificate) {
  return report::json_text(
      report::with_messages(report::certificate_json(certificate), certificate.warnings));
}

} // namespace pinncheck
