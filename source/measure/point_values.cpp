#include "measure/point_values.h"

#include "expression/calculus.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::measure {

std::vector<std::optional<mesh::Location>> locate(const problem::Problem& problem,
                                                  const std::vector<std::vector<double>>& points) {
  std::vector<Point> positions(points.size());
  for (int i = 0; i < count(points); ++i)
    std::copy_n(points[i].begin(), problem.variables().named_axes(), positions[i].begin());
  std::vector<std::optional<mesh::Location>> found = mesh::locate(problem.coarse_mesh, positions);
  if (!problem.evolution)
    return found;
  // As in space, a time that misses the interval by the rounding of its digits is moved onto it.
  const TimeSpan& span = problem.evolution->span;
  const double margin =
      mesh::six_digit_rounding * std::max({span.duration(), std::abs(span.start), std::abs(span.end)});
  for (int i = 0; i < count(points); ++i) {
    const double time = std::clamp(points[i].back(), span.start, span.end);
    if (std::abs(time - points[i].back()) > std::min(margin, span.duration() / 100))
      found[i].reset();
    else if (found[i])
      found[i].value().time = time;
  }
  return found;
}

std::vector<mesh::Location> locate_rows(const problem::Problem& problem,
                                        const std::vector<io::PointRow>& rows, const std::string& file) {
  show_progress(fmt::format("Locating the {} points of {}", rows.size(), file));
  std::vector<std::vector<double>> points;
  points.reserve(rows.size());
  for (const io::PointRow& row : rows)
    points.push_back(row.coordinates);
  const std::vector<std::optional<mesh::Location>> found = locate(problem, points);
  std::vector<mesh::Location> locations;
  locations.reserve(found.size());
  for (int i = 0; i < count(found); ++i) {
    if (!found[i])
      throw InputError(fmt::format("{}:{}: the point {} lies outside the domain{}, as {} of the {} points "
                                   "do. Remove such rows, or check the units and the order of the columns.",
                                   file, rows[i].line, fmt::format("({:.5g})", fmt::join(points[i], ", ")),
                                   problem.evolution ? " or the time interval" : "",
                                   std::count(found.begin(), found.end(), std::nullopt), found.size()));
    locations.push_back(found[i].value());
  }
  return locations;
}

mesh::MappedPoints mapped_point_at(const mesh::CoarseMesh& coarse_mesh, const mesh::Location& location) {
  const mesh::MappedPoints point =
      mesh::mapped_point(coarse_mesh, mesh::Subcell{location.coarse_cell}, location.unit);
  return location.time ? mesh::at_time(point, *location.time) : point;
}

Table local_values_at(const mesh::CoarseMesh& coarse_mesh, const std::vector<mesh::Subcell>& cells,
                      const PointFunction& function, int n_functions,
                      const std::vector<mesh::Location>& locations) {
  // Enough points to spread the cost of a call, and few enough to share a cell among the threads.
  constexpr std::size_t max_batch_size = 256;
  struct Batch {
    int cell = 0;
    std::vector<int> rows = {};
  };
  const fem::ActiveCellIndex index(cells);
  std::vector<Batch> batches;
  std::vector<std::optional<int>> last_batch_of_cell(cells.size());
  for (int i = 0; i < count(locations); ++i) {
    const std::optional<int> cell = index.holding(locations[i].coarse_cell, locations[i].unit);
    if (!cell)
      continue;
    std::optional<int>& batch = last_batch_of_cell[*cell];
    if (!batch || batches[*batch].rows.size() == max_batch_size) {
      batch = count(batches);
      batches.push_back({.cell = *cell});
    }
    batches[*batch].rows.push_back(i);
  }

  Table table(count(locations), n_functions);
  parallel::for_each(count(batches), [&](int k) {
    throw_if_stop_requested();
    const auto& [cell, rows] = batches[k];
    std::vector<Point> unit_points;
    for (const int row : rows)
      unit_points.push_back(locations[row].unit);
    mesh::MappedPoints points = mesh::scattered_points(coarse_mesh, cells[cell], std::move(unit_points));
    for (const int row : rows)
      if (const std::optional<double>& time = locations[row].time)
        points.times.push_back(*time);
    const Table values = function(points);
    for (int q = 0; q < count(rows); ++q)
      for (int c = 0; c < n_functions; ++c)
        table[rows[q]][c] = values[c][q];
  });
  return table;
}

Table formulas_at(const mesh::CoarseMesh& coarse_mesh, const problem::Ansatz& ansatz,
                  const Exprs& expressions, const std::vector<mesh::Location>& locations) {
  const problem::Formula formula(ansatz, expressions);
  return local_values_at(
      coarse_mesh, mesh::all_coarse_cells(coarse_mesh),
      [&](const mesh::MappedPoints& points) { return formula(points); }, count(expressions), locations);
}

Table values_at(const mesh::CoarseMesh& coarse_mesh, const std::vector<mesh::Subcell>& active_cells,
                const PointFunction& function, int n_functions,
                const std::vector<mesh::Location>& locations) {
  Table table;
  parallel::together(
      [&] { table = local_values_at(coarse_mesh, active_cells, function, n_functions, locations); });
  // Exactly one rank holds each point. The others leave zeros, so a sum over the ranks gathers the values.
  std::ranges::copy(parallel::sum(std::vector(table[0], table[table.rows()])), table[0]);
  return table;
}

Table values_at(const mesh::CoarseMesh& coarse_mesh, const std::vector<mesh::Subcell>& active_cells,
                const fem::FieldFunction& fields, int n_components,
                const std::vector<mesh::Location>& locations) {
  const auto values = [&](const mesh::MappedPoints& points) { return fields(points, 0).table; };
  return values_at(coarse_mesh, active_cells, values, n_components, locations);
}

PointFunction function_of(const mesh::CoarseMesh& coarse_mesh, fem::FieldFunction fields,
                          const Exprs& expressions) {
  return [&coarse_mesh, fields = std::move(fields), tape = Tape(expressions),
          order = field_order(expressions), n_rows = count(expressions)](const mesh::MappedPoints& points) {
    if (order == 0 || points.unit_points.empty())
      return problem::evaluate(tape, points, fields(points, order));
    // Scattered points lack the derivatives of the mapping, so each is mapped alone.
    Table table(n_rows, points.size());
    for (int q = 0; q < points.size(); ++q) {
      mesh::MappedPoints point = mesh::mapped_point(coarse_mesh, points.on, points.unit_points[q]);
      if (!points.times.empty())
        point.times = {points.times[q]};
      const Table values = problem::evaluate(tape, point, fields(point, order));
      for (int row = 0; row < n_rows; ++row)
        table[row][q] = values[row][0];
    }
    return table;
  };
}

} // namespace pinncheck::measure
