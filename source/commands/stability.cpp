#include "commands/command.h"
#include "problem/ansatz.h"
#include "report/stability_report.h"
#include "support/parallel.h"
#include "support/text.h"
#include <fmt/format.h>

namespace pinncheck {
namespace {

Shape read_shape(const Problem& problem, const std::string& text) {
  Scope scope(problem.vocabulary);
  const SourceText source{text, "--shape"};
  const std::vector<int> shape =
      scope.expression(source).rank() == 0 ? std::vector<int>{} : std::vector{problem.components()};
  return normalized_shape(problem, text,
                          read_tensor(scope, source, shape, uses::field | uses::normal, "the shape"));
}

} // namespace

Outcome stability(const StabilityOptions& options) {
  return run_command(options.out, [&](Findings& findings) {
    if (!(options.confidence > 0 && options.confidence < 1))
      throw InputError(
          fmt::format("--confidence {}: it is a probability, so it must lie between 0 and 1, as 0.95 does.",
                      options.confidence));
    if (!(options.tolerance > 0 && options.tolerance < 1e100) ||
        !(options.time_limit > 0 && options.time_limit < 1e7))
      throw InputError("--tolerance is a positive change in the loss, as 1e-3 is, and --time-limit a "
                       "positive number of seconds.");
    const Problem problem = load_problem(load_problem_file(options.problem), findings);
    const Ansatz ansatz = network_ansatz(
        problem, load_network(options.network, options.problem.activation, problem.file, findings));
    check_finite(problem, ansatz);
    StabilitySettings settings{options.seed, options.tolerance, options.confidence, options.time_limit};
    if (!options.shape.empty())
      settings.shape = read_shape(problem, options.shape);

    const Stability found = analyze_stability(problem, ansatz, settings);
    append(findings.warnings, found.warnings);
    findings.json = stability_json(found);
    findings.sections = stability_sections(found);
    findings.verdict = stability_verdict(found);
    findings.plots = stability_plots(found);
    if (!options.out.empty())
      add_drawing(problem, found.verification, found.verification.verdicts[0], findings);
  });
}

} // namespace pinncheck
