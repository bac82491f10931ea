#include "reference/predictions.h"

#include "expression/printer.h"
#include "measure/point_values.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::reference {
namespace {

/// Relative. It leaves room for single precision and a few printed digits. A forgotten transform is off by
/// far more.
constexpr double confirmation_tolerance = 1e-3;
/// Absolute, for a field that is zero in the table. Single precision underflows near here.
constexpr double underflow = 1e-30;

/// The values of the ansatz at the places, in the layout of `Predictions::values`.
Table values_of(const problem::Problem& problem, const problem::Ansatz& ansatz,
                const std::vector<mesh::Location>& places) {
  const problem::Formula formula(ansatz, problem::all_components(problem.components()));
  // On an interface the user's program took the network's own branch, and so do scattered points.
  return measure::local_values_at(
      problem.coarse_mesh, mesh::all_coarse_cells(problem.coarse_mesh),
      [&](const mesh::MappedPoints& points) { return formula(points); }, problem.components(), places);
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
    rows = io::read_points(path, problem.variables(), names, &predictions.notes, kind);
    predictions.places = measure::locate_rows(problem, rows, path.string());
  });
  predictions.values = Table(count(rows), count(names));
  for (const io::PointRow& row : rows) {
    std::ranges::copy(row.values, predictions.values[count(predictions.lines)]);
    predictions.lines.push_back(row.line);
  }
  return predictions;
}

double confirm(const problem::Problem& problem, const problem::Ansatz& ansatz,
               const Predictions& predictions) {
  const Table& given = predictions.values;
  const Table computed = values_of(problem, ansatz, predictions.places);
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
              "of the inputs or the outputs: add that under [network], and check the activation.",
              predictions.source, predictions.lines[i], component_name(c, problem.fields()), given[i][c],
              ansatz.name, computed[i][c]));
        if (scale > 0)
          largest = std::max(largest, difference / scale);
      }
  }
  return largest;
}

} // namespace pinncheck::reference
