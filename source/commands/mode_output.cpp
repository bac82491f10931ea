#include "commands/mode_output.h"

#include "expression/printer.h"
#include "measure/point_values.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <fmt/format.h>

namespace pinncheck::commands {
namespace {

using Complex = std::complex<double>;

/// Collective. Of its values at one point of each cell, the largest. It is real unless `is_complex`.
Complex largest_value(const forms::Formulation& formulation, const constants::Mode& mode, bool is_complex) {
  const auto size = [](Complex value) { return std::abs(value); };
  std::vector<Complex> values{0};
  for (const mesh::Subcell& cell : mode.active_cells) {
    const Table at =
        mode.function(mesh::mapped_quadrature(formulation.coarse_mesh(), cell, off_centre()), 0).table;
    for (int c = 0; c < at.rows(); c += is_complex ? 2 : 1)
      values.emplace_back(at[c][0], is_complex ? at[c + 1][0] : 0);
  }
  return std::ranges::max(parallel::gather(std::vector{std::ranges::max(values, {}, size)}), {}, size);
}

/// Collective.
fem::FieldFunction with_fixed_phase(const forms::Formulation& formulation,
                                    const constants::Constants& constants, int k) {
  const constants::Mode& mode = constants.modes[k];
  const bool is_complex = constants.range && constants.range->is_free_in_phase;
  const Complex turn = std::polar(1.0, -std::arg(largest_value(formulation, mode, is_complex)));
  return [function = mode.function, turn, is_complex](const mesh::MappedPoints& points, int /*order*/) {
    Jets values = function(points, 0);
    for (int c = 0; c < values.functions(); c += is_complex ? 2 : 1)
      for (int q = 0; q < points.size(); ++q) {
        const Complex turned = turn * Complex(values.row(c)[q], is_complex ? values.row(c + 1)[q] : 0);
        values.row(c)[q] = turned.real();
        if (is_complex)
          values.row(c + 1)[q] = turned.imag();
      }
    return values;
  };
}

} // namespace

Scene scene_of_modes(const forms::Formulation& formulation, const constants::Constants& constants) {
  std::vector<report::Drawing> drawings;
  for (int k = 0; k < count(constants.modes); ++k)
    drawings.push_back(report::draw_fields(formulation.problem, constants.modes[k].active_cells,
                                           with_fixed_phase(formulation, constants, k),
                                           k == 0 ? "mode" : fmt::format("mode_{}", k + 1)));
  return {formulation, report::side_by_side(drawings)};
}

void add_mode_values(const forms::Formulation& formulation, const constants::Constants& constants,
                     const Points& points, CommandOutput& output) {
  output.json["values"] = nullptr;
  if (constants.modes.empty()) {
    output.warnings.emplace_back("There is no minimiser to give the values of.");
    return;
  }
  if (!constants.is_attained)
    output.warnings.emplace_back(
        "alpha is the limit of ever shorter waves, or of functions that gather at a pole. The values are "
        "those of the finest space's minimiser, and need not converge.");
  const problem::Problem& problem = formulation.problem;
  report::Section section{"Values of the minimiser, with the norm 1 (measured in the finest space)", {{}}};
  for (int axis = 0; axis < problem.dim(); ++axis)
    section.rows[0].push_back(problem.variables().name(axis));
  for (const io::PointRow& row : points.rows)
    std::ranges::transform(row.coordinates, std::back_inserter(section.rows.emplace_back()),
                           [](double x) { return fmt::format("{:.10g}", x); });
  for (int k = 0; k < count(constants.modes); ++k) {
    const Table values =
        measure::values_at(problem.coarse_mesh, constants.modes[k].active_cells,
                           with_fixed_phase(formulation, constants, k), problem.components(), points.places);
    for (int c = 0; c < problem.components(); ++c)
      section.rows[0].push_back(component_name(c, problem.fields()) +
                                (k == 0 ? "" : fmt::format(", mode {}", k + 1)));
    report::Json json = report::Json::array();
    for (int i = 0; i < count(points.rows); ++i) {
      const std::optional<int>& place = points.place_of_row[i];
      json.push_back(place ? report::Json(std::vector(values[*place], values[*place + 1])) : report::Json());
      for (int c = 0; c < problem.components(); ++c)
        section.rows[i + 1].push_back(place ? fmt::format("{:.7g}", values[*place][c]) : "-");
    }
    if (k == 0)
      output.json["values"] = json;
    if (output.json.contains("modes"))
      output.json["modes"][k]["values"] = json;
  }
  output.sections.push_back(section);
}

} // namespace pinncheck::commands
