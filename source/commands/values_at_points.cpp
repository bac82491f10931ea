#include "commands/values_at_points.h"

#include "expression/calculus.h"
#include "expression/printer.h"
#include "measure/point_values.h"
#include "reference/point_derivatives.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <fmt/format.h>

namespace pinncheck::commands {
namespace {

std::vector<problem::Quantity> derived_quantities(const problem::Problem& problem) {
  std::vector<problem::Quantity> quantities = problem.quantities_of_solution();
  std::erase_if(quantities, [](const problem::Quantity& quantity) { return quantity.is_field; });
  return quantities;
}

/// The gradient of each component, and then the entries of the quantities.
Exprs derived_rows(const problem::Problem& problem) {
  Exprs rows;
  for (int c = 0; c < problem.components(); ++c)
    for (int axis = 0; axis < problem.variables().named_axes(); ++axis)
      rows.push_back(field(c, {axis}));
  for (const problem::Quantity& quantity : derived_quantities(problem))
    append(rows, quantity.entries);
  return rows;
}

/// Adds one point to the lists. Both arrays are null for a point outside.
void add_point(const problem::Problem& problem, const std::vector<problem::Quantity>& quantities,
               const double* values, const double* derived, report::Json& json) {
  const auto next = [&](int size) {
    derived += size;
    return std::vector(derived - size, derived);
  };
  json["values"].push_back(
      values == nullptr ? report::Json() : report::Json(std::vector(values, values + problem.components())));
  if (problem.variables().has_domain) {
    report::Json gradients;
    for (int c = 0; c < problem.components() && derived != nullptr; ++c)
      gradients.push_back(next(problem.dim()));
    json["gradients"].push_back(gradients);
  }
  for (const problem::Quantity& quantity : quantities)
    json["quantities"][quantity.name].push_back(
        derived == nullptr ? report::Json() : report::Json(next(count(quantity.entries))));
}

std::vector<std::string> heading_of(const problem::Problem& problem) {
  const Variables& variables = problem.variables();
  std::vector<std::string> heading;
  for (int variable = variables.first_named(); variable < variables.size(); ++variable)
    heading.push_back(variables.name(variable));
  for (int c = 0; c < problem.components(); ++c)
    heading.push_back(component_name(c, problem.fields()));
  for (int c = 0; c < problem.components(); ++c)
    for (int axis = 0; axis < variables.named_axes(); ++axis)
      heading.push_back(to_text(field(c, {axis}), problem.vocabulary));
  for (const problem::Quantity& quantity : derived_quantities(problem))
    for (int k = 0; k < count(quantity.entries); ++k)
      heading.push_back(quantity.entries.size() == 1 ? quantity.name
                                                     : fmt::format("{}[{}]", quantity.name, k));
  return heading;
}

} // namespace

Points read_points(const std::filesystem::path& path, const problem::Problem& problem,
                   CommandOutput& output) {
  Points points;
  parallel::together([&] { points.rows = io::read_points(path, problem.variables(), {}, &output.warnings); });
  std::vector<std::vector<double>> coordinates;
  coordinates.reserve(points.rows.size());
  for (const io::PointRow& row : points.rows)
    coordinates.push_back(row.coordinates);
  for (const std::optional<mesh::Location>& place : measure::locate(problem, coordinates)) {
    points.place_of_row.push_back(place ? std::optional(count(points.places)) : std::nullopt);
    if (place)
      points.places.push_back(*place);
  }
  if (points.places.size() == points.rows.size())
    return points;
  const auto outside =
      std::ranges::find_if(points.place_of_row, [](const std::optional<int>& place) { return !place; });
  const io::PointRow& first = points.rows[outside - points.place_of_row.begin()];
  output.warnings.push_back(fmt::format("{}: {} of the {} points lie outside the domain{}, and get no "
                                        "values. The first is ({:.5g}), on line {}.",
                                        path.string(), points.rows.size() - points.places.size(),
                                        points.rows.size(), problem.evolution ? " or the time interval" : "",
                                        fmt::join(first.coordinates, ", "), first.line));
  return points;
}

void add_values(const reference::AnyVerifier& verifier, const Points& points, CommandOutput& output) {
  show_progress("Evaluating the reference");
  const problem::Problem& problem = verifier.formulation().problem;
  Table values = verifier.values_at(points.places);
  reference::mask_infinite_values(verifier.formulation(), points.places, values);
  const Exprs rows = derived_rows(problem);
  const Table derived = reference::expressions_at(verifier, rows, points.places);
  const std::vector<problem::Quantity> quantities = derived_quantities(problem);

  report::Section section{"Values of the reference (estimated)", {heading_of(problem)}};
  for (int i = 0; i < count(points.rows); ++i) {
    const std::optional<int>& place = points.place_of_row[i];
    add_point(problem, quantities, place ? values[*place] : nullptr, place ? derived[*place] : nullptr,
              output.json);
    std::vector<double> numbers = points.rows[i].coordinates;
    if (place) {
      numbers.insert(numbers.end(), values[*place], values[*place + 1]);
      numbers.insert(numbers.end(), derived[*place], derived[*place + 1]);
    }
    numbers.resize(section.rows[0].size(), NAN);
    std::vector<std::string>& cells = section.rows.emplace_back();
    for (const double number : numbers)
      cells.push_back(std::isfinite(number) ? fmt::format("{:.10g}", number) : "-");
  }
  if (!rows.empty())
    section.notes.emplace_back("The tolerance is for the fields in L2. For a derivative with an uncertainty, "
                               "make it an entry of [functionals].");
  if (!(verifier.in_time && verifier.in_time->cut_short()) &&
      !std::all_of(derived[0], derived[derived.rows()], [](double value) { return std::isfinite(value); }))
    output.warnings.emplace_back("Some figures at the points are left out: the solution may be singular "
                                 "there, as at a point load or a corner, or a quantity is not finite.");
  output.sections.push_back(section);
}

} // namespace pinncheck::commands
