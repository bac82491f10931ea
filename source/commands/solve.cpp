#include "api/option_checks.h"
#include "api/reference_data.h"
#include "commands/command.h"
#include "measure/point_values.h"
#include "report/verify_report.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <fmt/format.h>

namespace pinncheck::commands {
namespace {

/// The points of --at. They are located before the solve, so that a mistake in them shows at once.
struct Points {
  std::vector<io::PointRow> rows;
  std::vector<mesh::Location> places;
};

Points read_points(const std::filesystem::path& path, const forms::Formulation& formulation,
                   CommandOutput& output) {
  Points points;
  parallel::together([&] {
    points.rows = io::read_points(path, formulation.problem.variables(), {}, &output.warnings);
    points.places = measure::locate_rows(formulation.problem, points.rows, path.string());
  });
  return points;
}

void add_values(const Reference& reference, const Points& points, CommandOutput& output) {
  show_progress("Evaluating the reference");
  const reference::AnyVerifier& verifier = reference.data().verifier;
  const forms::Formulation& formulation = verifier.formulation();
  const Table values = verifier.values_at(points.places);
  const Variables& variables = formulation.problem.variables();
  std::vector<std::string> heading;
  for (int variable = variables.first_named(); variable < variables.size(); ++variable)
    heading.push_back(variables.name(variable));
  append(heading, reference.problem().component_names());
  report::Section section{"Values of the reference", {heading}};
  for (int i = 0; i < count(points.rows); ++i) {
    const std::vector<double> components(values[i], values[i] + formulation.components());
    output.json["values"].push_back(components);
    std::vector<double> numbers = points.rows[i].coordinates;
    append(numbers, components);
    std::vector<std::string>& cells = section.rows.emplace_back();
    for (const double number : numbers)
      cells.push_back(std::isnan(number) ? "-" : fmt::format("{:.10g}", number));
  }
  output.sections.push_back(section);
}

void run_solve(const SolveOptions& options, CommandOutput& output) {
  api::check_tolerance(options.tolerance);
  const Problem problem = load_problem(api::read_problem_file(options.problem), output);
  const forms::Formulation& formulation = api::reference_formulation_of(problem);
  const Points points = options.points.empty() ? Points{} : read_points(options.points, formulation, output);

  Reference reference(problem,
                      {.norms = {Norm::l2},
                       .quantities = false,
                       .max_kept_bytes = options.out.empty() && points.rows.empty() ? 0 : kept_bytes});
  append(output.warnings, reference.refine_to(options.tolerance).warnings);
  const ReferenceSummary summary = reference.summary().value();
  output.json["reference"] = report::reference_json(summary);
  output.sections = {report::reference_section(summary)};
  output.summary = fmt::format("The reference has a relative L2 error of {} (estimated).",
                               report::figure(summary.relative_l2_error, 2));
  if (!points.rows.empty())
    add_values(reference, points, output);
  if (const std::shared_ptr<reference::EvolutionVerifier>& in_time = reference.data().verifier.in_time) {
    const TimeSpan& whole = formulation.problem.evolution.value().span;
    output.json["time"] = {
        {"start", whole.start}, {"end", whole.end}, {"trusted_until", in_time->span().end}};
    set_cut_short(in_time->cut_short(), output);
    if (!options.out.empty())
      add_drawing(formulation, report::animate_solution(*in_time), output);
  } else if (!options.out.empty()) {
    const reference::Verifier& verifier = *reference.data().verifier.stationary;
    add_drawing(formulation,
                report::draw_fields(formulation.problem, verifier.active_cells(), verifier.usable_solution()),
                output);
    output.plots = {report::convergence_plot(verifier.computed().value())};
  }
}

} // namespace
} // namespace pinncheck::commands

pinncheck::Outcome pinncheck::solve(const SolveOptions& options) {
  return commands::run_command(options.out, std::bind_front(commands::run_solve, options));
}
