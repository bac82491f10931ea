#include "problem/table_values.h"

#include "support/containers.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>
#include <set>
#include <utility>

namespace pinncheck::problem {
namespace {

/// By column, for those that take more than one value: the number of its variable.
std::map<int, int> variables_of_columns(const TableEntry& table, const Variables& variables) {
  std::vector<std::string> known;
  for (int variable = variables.first_named(); variable < variables.size(); ++variable)
    known.push_back(variables.name(variable));
  std::vector<std::string> names = table.coordinates;
  if (names[0].empty() && (count(names) == variables.named_axes() || names.size() == known.size()))
    names.assign(known.begin(), known.begin() + count(names));
  std::map<int, int> by_column;
  for (int column = 0; column < count(names); ++column) {
    if (table.bounds.lower[column] == table.bounds.upper[column])
      continue;
    if (!contains(known, names[column]))
      throw InputError(fmt::format(
          "{}: the table {} has {}, but the problem has {}. Write a header with the names of those "
          "that {} depends on, and then {}.",
          table.source.place, table.source.text,
          names[column].empty() ? counted(count(names), "coordinate") : "a column " + names[column],
          joined(known), table.name, table.name));
    by_column[column] =
        variables.first_named() + static_cast<int>(std::ranges::find(known, names[column]) - known.begin());
  }
  return by_column;
}

} // namespace

Expr value_of_table(const TableEntry& table, const Variables& variables) {
  Exprs coordinates;
  for (const auto& [column, variable] : variables_of_columns(table, variables))
    coordinates.push_back(independent_variable(variables, variable));
  return table.interpolant(coordinates);
}

std::vector<std::string> table_warnings(const TableEntry& table, const Variables& variables,
                                        const std::vector<Interval>& ranges) {
  std::vector<std::string> warnings = table.notes;
  for (const auto& [column, variable] : variables_of_columns(table, variables)) {
    const Interval& range = ranges[variable];
    if (range.lower < table.reach.lower[column] || range.upper > table.reach.upper[column])
      warnings.push_back(
          fmt::format("{}: its {} runs from {:g} to {:g}, and the problem's from {:g} to {:g}. Beyond the "
                      "table, {} keeps the value at its edge. Check the units.",
                      table.source.text, variables.name(variable), table.bounds.lower[column],
                      table.bounds.upper[column], range.lower, range.upper, table.name));
  }
  return warnings;
}

std::vector<Point> points_in_space(const TableEntry& table, const Variables& variables,
                                   const mesh::BoundingBox& domain) {
  // The copies of a profile: about so many points in all, and between these numbers along each axis.
  constexpr double n_points = 3e4;
  constexpr double min_copies = 5;
  constexpr double max_copies = 65;
  const std::map<int, int> axis_of_column = variables_of_columns(table, variables);
  std::set<int> other_axes;
  for (int axis = 0; axis < variables.space; ++axis)
    other_axes.insert(axis);
  for (const auto& [column, axis] : axis_of_column)
    other_axes.erase(axis);
  std::vector<Point> points;
  for (const Point& row : table.kinks) {
    Point& x = points.emplace_back();
    for (const auto& [column, axis] : axis_of_column)
      x[axis] = row[column];
  }
  if (other_axes.empty() || points.empty())
    return points;
  const auto n_copies = static_cast<int>(
      std::clamp(std::pow(n_points / count(points), 1.0 / count(other_axes)), min_copies, max_copies));
  for (const int axis : other_axes)
    for (Point x : std::exchange(points, {}))
      for (int copy = 0; copy < n_copies; ++copy) {
        x[axis] = std::lerp(domain.lower[axis], domain.upper[axis], copy / (n_copies - 1.0));
        points.push_back(x);
      }
  return points;
}

} // namespace pinncheck::problem
