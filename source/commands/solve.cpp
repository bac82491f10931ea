#include "commands/command.h"
#include "expression/printer.h"
#include "measure/point_values.h"
#include "report/drawings.h"
#include "report/verify_report.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/parallel.h"

#include <fmt/format.h>

namespace pinncheck::commands {
namespace {

void add_values(const forms::Formulation& formulation, const std::vector<io::PointRow>& rows,
                const Table& values, CommandOutput& output) {
  report::Section section{"Values of the reference", {{}}};
  for (int axis = 0; axis < formulation.dim(); ++axis)
    section.rows[0].emplace_back(1, static_cast<char>('x' + axis));
  for (int c = 0; c < formulation.components(); ++c)
    section.rows[0].push_back(component_name(c, formulation.fields()));
  for (int i = 0; i < count(rows); ++i) {
    const std::vector<double> own(values[i], values[i] + values.points());
    output.json["values"].push_back(own);
    std::vector<std::string>& cells = section.rows.emplace_back();
    for (const auto* numbers : {&rows[i].coordinates, &own})
      for (const double number : *numbers)
        cells.push_back(fmt::format("{:.10g}", number));
  }
  output.sections.push_back(section);
}

} // namespace
} // namespace pinncheck::commands

namespace pinncheck {

Outcome solve(const SolveOptions& options) {
  return commands::run_command(options.out, [&](commands::CommandOutput& output) {
    if (!(options.tolerance > 0 && options.tolerance < 1))
      throw InputError(
          fmt::format("--tolerance {}: it is relative, so it must lie between 0 and 1, as 1e-5 does.",
                      options.tolerance));
    const forms::Formulation formulation =
        commands::load_problem(commands::load_problem_file(options.problem), output);
    std::vector<io::PointRow> rows;
    std::vector<mesh::Location> places;
    if (!options.points.empty())
      parallel::together([&] {
        rows = io::read_points(options.points, formulation.dim(), {}, &output.warnings);
        places = measure::locate_rows(formulation.coarse_mesh(), rows, options.points.string());
      });

    const reference::Reference reference =
        reference::solve_problem(formulation, options.tolerance, output.warnings);
    const std::vector<mesh::Subcell>& active_cells = reference.solution.fields.active_cells;
    const fem::FieldFunction fields = fem::as_function(reference.solution.fields);
    output.json["reference"] = report::reference_json(formulation, &reference);
    output.sections = {report::reference_section(formulation, reference)};
    if (!rows.empty())
      commands::add_values(formulation, rows,
                           measure::values_at(formulation.coarse_mesh(), active_cells, fields,
                                              formulation.components(), places),
                           output);
    output.summary = fmt::format("The reference has a relative L2 error of {} (estimated).",
                                 report::figure(reference.history.back().error, 2));
    if (!options.out.empty()) {
      commands::add_drawing(formulation, report::draw_fields(formulation.problem, active_cells, fields),
                            output);
      output.plots = {report::convergence_plot(reference)};
    }
  });
}

} // namespace pinncheck
