#include "api/option_checks.h"
#include "api/reference_data.h"
#include "commands/values_at_points.h"
#include "report/functionals_report.h"
#include "report/verify_report.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::commands {
namespace {

/// With time, they are taken at the end, and in a history too.
void add_functionals(const reference::AnyVerifier& verifier, CommandOutput& output) {
  const problem::Problem& problem = verifier.formulation().problem;
  if (problem.functionals.empty())
    return;
  const std::vector<std::vector<reference::FunctionalEstimate>> moments =
      verifier.in_time ? verifier.in_time->functionals() : std::vector(1, verifier.stationary->functionals());
  const std::vector<double> times = verifier.in_time ? verifier.in_time->times() : std::vector<double>();
  const std::vector<FunctionalValue> last = reference::functional_values(problem, moments.back());
  report::add_functionals(last, report::Columns::reference, output.json);
  output.sections.push_back(report::functionals_section(
      last, report::Columns::reference, times.empty() ? std::nullopt : std::optional(times.back())));
  append(output.warnings, reference::functional_warnings(last, /*has_network=*/false));
  for (int k = 0; k < count(times); ++k) {
    report::Json moment{{"t", times[k]}};
    report::add_functionals(reference::functional_values(problem, moments[k]), report::Columns::reference,
                            moment);
    output.json["history"].push_back(moment);
  }
}

Scene scene_of_solution(const std::shared_ptr<const Reference>& reference) {
  const reference::AnyVerifier& verifier = reference->data().verifier;
  const forms::Formulation& formulation = verifier.formulation();
  if (verifier.in_time)
    return {formulation, report::animate_solution(*verifier.in_time)};
  return {formulation, report::draw_solution(*verifier.stationary)};
}

void run_solve(const SolveOptions& options, CommandOutput& output) {
  api::check_tolerance(options.tolerance);
  const Problem problem = load_problem(api::read_problem_file(options.problem), output);
  const forms::Formulation& formulation = api::reference_formulation_of(problem);
  set_cuts(formulation.problem, options.figures, options.out, output);
  const Points points =
      options.points.empty() ? Points{} : read_points(options.points, formulation.problem, output);

  Reference reference(
      problem,
      {.norms = {Norm::l2},
       .quantities = false,
       .max_kept_bytes = options.out.empty() && points.rows.empty() ? 0 : reference::usual_kept_bytes});
  append(output.warnings, reference.refine_to(options.tolerance).warnings);
  const ReferenceSummary summary = reference.summary().value();
  output.json["reference"] = report::reference_json(summary);
  output.sections = {report::reference_section(summary)};
  output.summary = fmt::format("The reference has a relative L2 error of {} (estimated).",
                               report::figure(summary.relative_l2_error, 2));
  output.explanation = report::explain_solution(summary);
  add_functionals(reference.data().verifier, output);
  if (!points.rows.empty())
    add_values(reference.data().verifier, points, output);
  if (const std::shared_ptr<reference::EvolutionVerifier>& in_time = reference.data().verifier.in_time) {
    const TimeSpan& whole = formulation.problem.evolution.value().span;
    output.json["time"] = {
        {"start", whole.start}, {"end", whole.end}, {"trusted_until", in_time->span().end}};
    set_cut_short(in_time->cut_short(), output);
  } else {
    output.plots = report::convergence_plots(reference.data().verifier.stationary->computed().value());
  }
  output.scene = std::bind_front(scene_of_solution, std::make_shared<const Reference>(std::move(reference)));
}

} // namespace
} // namespace pinncheck::commands

pinncheck::Outcome pinncheck::solve(const SolveOptions& options) {
  return commands::run_command(options.out, std::bind_front(commands::run_solve, options));
}
