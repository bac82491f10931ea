#include "io/problems/table_reader.h"

#include "io/tables/csv.h"
#include "support/containers.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::io {
namespace {

constexpr int max_coordinates = 3;

/// The dimension of the domain is not known yet, so any axis may occur.
Variables possible_variables(const problem::ProblemFile& file) {
  Variables variables{.space = max_coordinates, .has_time = file.time.has_value()};
  if (!file.coordinates.empty())
    variables.space = std::min(max_coordinates, count(file.coordinates));
  for (int axis = 0; axis < std::min(max_coordinates, count(file.coordinates)); ++axis)
    variables.axes[axis] = file.coordinates[axis].text;
  return variables;
}

/// Sets the coordinates and the notes of `table`.
std::vector<PointRow> read_rows(const std::filesystem::path& path, const Variables& possible,
                                problem::TableEntry& table) {
  const TableOutline outline = outline_of(path, possible, {table.name});
  table.coordinates = outline.coordinates;
  if (outline.coordinates.empty())
    table.coordinates.resize(std::max(0, outline.width - 1));
  if (table.coordinates.empty() || count(table.coordinates) > max_coordinates)
    throw InputError(
        fmt::format("{}: a table for a definition has one to three coordinates, and then the value. "
                    "Write a header such as x,y,{}.",
                    path.string(), table.name));
  if (outline.coordinates.empty())
    return read_points(path, count(table.coordinates), {table.name}, &table.notes, ValueKind::measured);
  Variables named{.has_time = possible.has_time && table.coordinates.back() == "t"};
  named.space = count(table.coordinates) - (named.has_time ? 1 : 0);
  std::copy_n(table.coordinates.begin(), named.space, named.axes.begin());
  return read_points(path, named, {table.name}, &table.notes, ValueKind::measured);
}

/// Without the coordinates that have one value only, and without rows that repeat others.
problem::Samples samples_of(const std::vector<PointRow>& rows, const problem::TableEntry& table) {
  problem::Samples samples{.name = table.name, .source = table.source.text};
  std::map<Point, const PointRow*> seen;
  for (const PointRow& row : rows) {
    Point x;
    samples.dim = 0;
    for (int column = 0; column < count(row.coordinates); ++column)
      if (table.bounds.lower[column] < table.bounds.upper[column])
        x[samples.dim++] = row.coordinates[column];
    const auto [earlier, is_new] = seen.try_emplace(x, &row);
    if (earlier->second->values != row.values)
      throw InputError(
          fmt::format("{}:{}: this point has another value on line {}. Keep one; a jump is written with "
                      "interpolate = \"nearest\". If a column is a coordinate, name it in the header.",
                      samples.source, row.line, earlier->second->line));
    if (is_new) {
      samples.points.push_back(x);
      samples.values.push_back(row.values[0]);
    }
  }
  return samples;
}

/// `bounds`, widened along each axis by about the distance between neighbouring points.
mesh::BoundingBox reach_of(const std::vector<Point>& points, const mesh::BoundingBox& bounds, int dim) {
  mesh::BoundingBox reach = bounds;
  for (int axis = 0; axis < max_coordinates; ++axis) {
    std::set<double> knots;
    for (const Point& x : points)
      knots.insert(x[axis]);
    const double n_across = std::min<double>(count(knots), std::pow(count(points), 1.0 / std::max(1, dim)));
    const double spacing = (bounds.upper[axis] - bounds.lower[axis]) / std::max(1.0, n_across - 1);
    reach.lower[axis] -= spacing;
    reach.upper[axis] += spacing;
  }
  return reach;
}

} // namespace

problem::TableEntry read_table_entry(const TomlValue& entry, const problem::ProblemFile& file) {
  const auto name = entry.find("table");
  if (!name)
    entry.fail(
        R"(must be an expression, or name a table, as in { table = "k.csv", interpolate = "linear" }.)");
  entry.allow_keys({"table", "interpolate"});
  const auto method = entry.find("interpolate");
  const problem::Interpolation interpolation =
      method && method->one_of({"linear", "nearest"}).text == "nearest" ? problem::Interpolation::nearest
                                                                        : problem::Interpolation::linear;
  const std::filesystem::path path = file.path.parent_path() / name.value().text().text;
  problem::TableEntry table{.name = entry.key(), .source = {.text = path.string(), .place = entry.place()}};
  const std::vector<PointRow> rows = read_rows(path, possible_variables(file), table);
  std::vector<Point> points;
  points.reserve(rows.size());
  for (const PointRow& row : rows)
    points.push_back(point_at(row.coordinates));
  table.bounds = mesh::bounding_box_of(points);
  const problem::Samples samples = samples_of(rows, table);
  table.reach = reach_of(points, table.bounds, samples.dim);
  if (interpolation == problem::Interpolation::linear)
    table.kinks = points;
  table.interpolant = problem::interpolant_on_grid(samples, interpolation);
  if (table.interpolant)
    return table;
  table.interpolant = problem::scattered_interpolant(samples, interpolation);
  if (interpolation == problem::Interpolation::linear)
    table.notes.push_back(
        fmt::format("{}: its points form no full grid, so {} is linear on their Delaunay triangulation. "
                    "Outside their convex hull it stays close to the values at the edge of the hull.",
                    path.string(), table.name));
  return table;
}

} // namespace pinncheck::io
