#include "api/details.h"
#include "api/option_checks.h"
#include "commands/command.h"
#include "report/stability_report.h"
#include "support/containers.h"

namespace pinncheck::commands {
namespace {

void run_stability(const StabilityOptions& options, CommandOutput& output) {
  const LossStabilityOptions typed_options{.seed = options.seed,
                                           .tolerance = options.tolerance,
                                           .confidence = options.confidence,
                                           .shape = options.shape,
                                           .time_limit = options.time_limit};
  api::check_options(typed_options);
  const problem::ProblemFile file = api::read_problem_file(options.problem);
  const Network network = load_network(options.network, options.problem.activation, file, output);
  const Problem problem = load_problem(api::with_learned_scalars(file, network), output);
  const LossStability result = analyze_loss(problem, network, typed_options);
  const loss_analysis::Stability& found = result.details->stability;
  append(output.warnings, result.warnings);
  output.json = report::stability_json(found);
  output.sections = report::stability_sections(found);
  output.summary = report::stability_summary(found);
  output.explanation = report::explain_stability();
  output.plots = report::stability_plots(found);
  output.scene = [details = result.details] { return scene_of(details->stability.comparison); };
}

} // namespace
} // namespace pinncheck::commands

pinncheck::Outcome pinncheck::stability(const StabilityOptions& options) {
  return commands::run_command(options.out, std::bind_front(commands::run_stability, options));
}
