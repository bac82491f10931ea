#include "analysis/point_values.h"
#include "commands/command.h"
#include "expression/printer.h"
#include "report/drawings.h"
#include "report/verify_report.h"
#include "support/errors.h"
#include "support/parallel.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck {
namespace {

void add_values(const Problem& problem, const std::vector<PointRow>& rows, const Table& values,
                Findings& findings) {
  Section section{"Values of the reference", {{}}};
  for (int axis = 0; axis < problem.dim(); ++axis)
    section.rows[0].emplace_back(1, static_cast<char>('x' + axis));
  for (int c = 0; c < problem.components(); ++c)
    section.rows[0].push_back(component_name(c, problem.fields()));
  for (int i = 0; i < count(rows); ++i) {
    const std::vector<double> own(values[i], values[i] + values.points());
    findings.json["values"].push_back(own);
    std::vector<std::string>& cells = section.rows.emplace_back();
    for (const auto* numbers : {&rows[i].coordinates, &own})
      for (const double number : *numbers)
        cells.push_back(fmt::format("{:.10g}", number));
  }
  findings.sections.push_back(section);
}

} // namespace

Outcome solve(const SolveOptions& options) {
  return run_command(options.out, [&](Findings& findings) {
    if (!(options.tolerance > 0 && options.tolerance < 1))
      throw InputError(
          fmt::format("--tolerance {}: it is relative, so it must lie between 0 and 1, as 1e-5 does.",
                      options.tolerance));
    const Problem problem = load_problem(load_problem_file(options.problem), findings);
    std::vector<PointRow> rows;
    std::vector<Location> places;
    if (!options.points.empty())
      parallel::together([&] {
        rows = read_points(options.points, problem.dim(), {}, &findings.warnings);
        places = locate_rows(problem.domain, rows, options.points.string());
      });

    const Reference reference = solve_problem(problem, options.tolerance, findings.warnings);
    const std::vector<Patch>& leaves = reference.solution.fields.leaves;
    const FieldFunction fields = as_function(reference.solution.fields);
    findings.json["reference"] = reference_json(problem, &reference);
    findings.sections = {reference_section(problem, reference)};
    if (!rows.empty())
      add_values(problem, rows, values_at(problem.domain, leaves, fields, problem.components(), places),
                 findings);
    findings.verdict = fmt::format("The reference has a relative L2 error of {} (estimated).",
                                   figure(reference.history.back().error, 2));
    if (!options.out.empty()) {
      add_drawing(problem, draw_fields(problem, leaves, fields), findings);
      findings.plots = {convergence_plot(reference)};
    }
  });
}

} // namespace pinncheck
