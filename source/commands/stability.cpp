#include "commands/command.h"
#include "forms/built_in_conditions.h"
#include "problem/ansatz.h"
#include "report/stability_report.h"
#include "support/containers.h"
#include "support/parallel.h"
#include <fmt/format.h>

namespace pinncheck::commands {
namespace {

loss_analysis::PerturbationShape read_shape(const forms::Formulation& formulation, const std::string& text) {
  Scope scope(formulation.problem.vocabulary);
  const SourceText source{text, "--shape"};
  const std::vector<int> shape =
      scope.expression(source).rank() == 0 ? std::vector<int>{} : std::vector{formulation.components()};
  return loss_analysis::normalized_shape(
      formulation.problem, text,
      problem::read_tensor(scope, source, shape, uses::field | uses::normal, "the shape"));
}

} // namespace
} // namespace pinncheck::commands

namespace pinncheck {

Outcome stability(const StabilityOptions& options) {
  return commands::run_command(options.out, [&](commands::CommandOutput& output) {
    if (!(options.confidence > 0 && options.confidence < 1))
      throw InputError(
          fmt::format("--confidence {}: it is a probability, so it must lie between 0 and 1, as 0.95 does.",
                      options.confidence));
    if (!(options.tolerance > 0 && options.tolerance < 1e100) ||
        !(options.time_limit > 0 && options.time_limit < 1e7))
      throw InputError("--tolerance is a positive change in the loss, as 1e-3 is, and --time-limit a "
                       "positive number of seconds.");
    const forms::Formulation formulation =
        commands::load_problem(commands::load_problem_file(options.problem), output);
    const problem::Ansatz ansatz =
        forms::checked_ansatz(formulation, commands::load_network(options.network, options.problem.activation,
                                                                  formulation.problem.file, output));
    reference::check_finite(formulation.problem, ansatz);
    loss_analysis::StabilitySettings settings{options.seed, options.tolerance, options.confidence,
                                              options.time_limit};
    if (!options.shape.empty())
      settings.shape = commands::read_shape(formulation, options.shape);

    const loss_analysis::Stability found = loss_analysis::analyze_stability(formulation, ansatz, settings);
    append(output.warnings, found.warnings);
    output.json = report::stability_json(found);
    output.sections = report::stability_sections(found);
    output.summary = report::stability_summary(found);
    output.plots = report::stability_plots(found);
    if (!options.out.empty())
      commands::add_drawing(formulation, found.verification, found.verification.verifications[0], output);
  });
}

} // namespace pinncheck
