#include "commands/fit.h"

#include "api/option_checks.h"
#include "report/fit_report.h"
#include "report/statement.h"
#include "support/containers.h"

#include <pinncheck/errors.h>

namespace pinncheck::commands {
namespace {

/// Collective.
void add_fit(const problem::ProblemFile& file, double tolerance, report::FitStart start,
             CommandOutput& output) {
  std::shared_ptr<const mesh::Mesh> input_mesh;
  const fitting::Loader load = [&](const problem::ProblemFile& with_constants) {
    const auto problem = std::make_shared<const Problem>(api::load_problem(with_constants, input_mesh));
    input_mesh = problem->data().input_mesh;
    if (!output.problem_statement)
      output.problem_statement = report::problem_statement(api::formulation_of(*problem).problem);
    return std::shared_ptr<const forms::Formulation>(problem, &api::reference_formulation_of(*problem));
  };
  const fitting::ConstantFit fit = fitting::fit_constants(file, load, tolerance);
  report::add_fit(fit, start, output.json);
  output.sections.push_back(report::fit_section(fit, start));
  output.summary += (output.summary.empty() ? "" : " ") + report::fit_summary(fit, start);
  const report::Explanation explanation = report::explain_fit();
  append(output.explanation.terms, explanation.terms);
  output.explanation.method += (output.explanation.method.empty() ? "" : " ") + explanation.method;
  append_new(output.warnings, fit.warnings);
}

void run_fit(const FitOptions& options, CommandOutput& output) {
  api::check_tolerance(options.tolerance);
  add_fit(api::read_problem_file(options.problem), options.tolerance, report::FitStart::guessed, output);
}

} // namespace

void add_fit_beside(const problem::ProblemFile& file, CommandOutput& output) {
  if (file.unknowns.empty())
    return;
  const bool are_learned = std::ranges::all_of(
      file.unknowns, [&](const std::string& name) { return file.overridden.contains(name); });
  if (!are_learned)
    output.summary += " That is for starting values under [unknown]; give the learned ones with --set.";
  std::string failure = "the problem has no [loss] data.";
  try {
    if (!file.loss.data.empty()) {
      add_fit(file, FitOptions().tolerance,
              are_learned ? report::FitStart::learned : report::FitStart::guessed, output);
      return;
    }
  } catch (const ComputationError& error) {
    failure = error.what();
  }
  output.json["fit"] = nullptr;
  output.warnings.push_back("There is no fit to compare the learned values with: " + failure);
}

} // namespace pinncheck::commands

pinncheck::Outcome pinncheck::fit(const FitOptions& options) {
  return commands::run_command(options.out, std::bind_front(commands::run_fit, options));
}
