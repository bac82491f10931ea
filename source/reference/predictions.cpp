#include "reference/predictions.h"

#include "expression/printer.h"
#include "fem/solution.h"
#include "measure/point_values.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>
#include <numeric>

namespace pinncheck::reference {
namespace {

/// Relative. It leaves room for single precision and a few printed digits. A forgotten transform is off by
/// far more.
constexpr double confirmation_tolerance = 1e-3;
/// Absolute, for a field that is zero in the table. Single precision underflows near here.
constexpr double underflow = 1e-30;

/// Sets the components and the notes of `table`. Measured data that do not give all components give those
/// that their header names.
std::vector<io::PointRow> read_rows(const std::filesystem::path& path, const Variables& variables,
                                    const std::vector<std::string>& names, io::ValueKind kind,
                                    Predictions& table) {
  try {
    table.components.resize(names.size());
    std::iota(table.components.begin(), table.components.end(), 0);
    return io::read_points(path, variables, names, &table.notes, kind);
  } catch (const InputError&) {
    if (kind != io::ValueKind::measured)
      throw;
    table.components = io::outline_of(path, variables, names).values;
    if (table.components.empty() || table.components.size() == names.size())
      throw;
  }
  std::vector<std::string> named;
  for (const int c : table.components)
    named.push_back(names[c]);
  table.notes.push_back(fmt::format("{} has data for {} only.", path.string(), joined(named)));
  return io::read_points(path, variables, named, &table.notes, kind);
}

} // namespace

bool is_table_name(const std::filesystem::path& path) {
  return contains(std::array{".csv", ".tsv", ".dat", ".txt"}, lower_case(path.extension().string()));
}

Predictions read_predictions(const problem::Problem& problem, const std::filesystem::path& path,
                             io::ValueKind kind) {
  std::vector<std::string> names;
  for (int c = 0; c < problem.components(); ++c)
    names.push_back(component_name(c, problem.fields()));
  Predictions predictions{path.string()};
  std::vector<io::PointRow> rows;
  parallel::together([&] {
    rows = read_rows(path, problem.variables(), names, kind, predictions);
    predictions.places = measure::locate_rows(problem, rows, path.string());
  });
  predictions.values = Table(count(rows), count(names));
  for (const io::PointRow& row : rows) {
    for (int k = 0; k < count(row.values); ++k)
      predictions.values[count(predictions.lines)][predictions.components[k]] = row.values[k];
    predictions.lines.push_back(row.line);
  }
  return predictions;
}

double confirm(const problem::Problem& problem, const problem::Ansatz& ansatz,
               const Predictions& predictions) {
  const Table& given = predictions.values;
  // On an interface the user's program took the network's own branch, and so do scattered points.
  const Table computed = measure::formulas_at(
      problem.coarse_mesh, ansatz, problem::all_components(problem.components()), predictions.places);
  double largest = 0;
  for (const Field& unknown : problem.fields()) {
    const int end = unknown.first + unknown.size;
    double scale = 0;
    for (int i = 0; i < given.rows(); ++i)
      for (int c = unknown.first; c < end; ++c)
        scale = std::max(scale, std::abs(given[i][c]));
    for (int i = 0; i < given.rows(); ++i)
      for (int c = unknown.first; c < end; ++c) {
        const double difference = std::abs(computed[i][c] - given[i][c]);
        if (!(difference <= confirmation_tolerance * scale + underflow))
          throw InputError(fmt::format(
              "{}:{}: you predict {} = {:.6g}, but {} gives {:.6g} there. Its file may lack a transform "
              "of the inputs or the outputs: add that under [network], and check the activation. If the "
              "network takes parameters, give the values of the predictions with --set.",
              predictions.source, predictions.lines[i], component_name(c, problem.fields()), given[i][c],
              ansatz.name, computed[i][c]));
        if (scale > 0)
          largest = std::max(largest, difference / scale);
      }
  }
  return largest;
}

std::map<std::optional<double>, std::vector<int>> groups_by_time(const std::vector<mesh::Location>& places) {
  std::map<std::optional<double>, std::vector<int>> groups;
  for (int i = 0; i < count(places); ++i)
    groups[places[i].time].push_back(i);
  return groups;
}

void remove_means(const forms::Formulation& formulation, const std::vector<mesh::Location>& places,
                  Table& values) {
  for (const int c : fem::mean_free_components(formulation))
    for (const auto& [time, group] : groups_by_time(places)) {
      double mean = 0;
      for (const int i : group)
        mean += values[i][c] / count(group);
      for (const int i : group)
        values[i][c] -= mean;
    }
}

} // namespace pinncheck::reference
