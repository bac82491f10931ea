#include "report/drawings.h"

#include "support/containers.h"
#include "support/parallel.h"

#include <span>

namespace pinncheck::report {
namespace {

using Quantities = std::span<const problem::Quantity>;

Quantities fields_of(const problem::Problem& problem) {
  return Quantities(problem.quantities).first(problem.fields().size());
}

std::vector<Column> columns_of(Quantities quantities, const std::string& kind) {
  std::vector<Column> columns;
  for (const problem::Quantity& quantity : quantities)
    columns.push_back({quantity.name, kind, quantity.shape, quantity.is_complex});
  return columns;
}

/// `ansatz` may give some of them directly.
Exprs entries_of(Quantities quantities, const problem::Ansatz& ansatz = {}) {
  Exprs entries;
  for (const problem::Quantity& quantity : quantities)
    append(entries, ansatz.entries_of(quantity));
  return entries;
}

/// The rows of all tables, one below the other.
Table stacked(const std::vector<Table>& tables) {
  int rows = 0;
  for (const Table& table : tables)
    rows += table.rows();
  Table all(rows, tables[0].points());
  double* next = all[0];
  for (const Table& table : tables)
    next = std::copy(table[0], table[table.rows()], next);
  return all;
}

/// `coordinates` may be empty. With time they end in t.
void set_worst(Column& column, std::vector<double> coordinates, bool has_time) {
  if (coordinates.empty())
    return;
  if (has_time) {
    column.worst_time = coordinates.back();
    coordinates.pop_back();
  }
  column.worst = point_at(coordinates);
}

std::vector<Column> compared_columns(const reference::Comparison& comparison, bool has_solution) {
  const problem::Problem& problem = comparison.verifier.formulation().problem;
  const Verification& verification = comparison.verification;
  std::vector<Column> columns = columns_of(problem.quantities, "network");
  if (has_solution) {
    append(columns, columns_of(problem.quantities, "reference"));
    std::vector<Column> errors = columns_of(problem.quantities, "error");
    for (int q = 0; q < count(verification.errors); ++q)
      set_worst(errors[q], verification.errors[q].worst_point, problem.evolution.has_value());
    append(columns, errors);
  }
  std::vector<Column> residuals = columns_of(fields_of(problem), "residual");
  if (verification.residuals)
    for (int f = 0; f < count(residuals); ++f)
      set_worst(residuals[f], verification.residuals->equations[f].worst_point,
                problem.evolution.has_value());
  append(columns, residuals);
  return columns;
}

/// The rows for those columns.
class ComparedValues {
public:
  ComparedValues(const problem::Problem& problem, const reference::Approximation& approximation)
      : network_(approximation.ansatz, entries_of(problem.quantities, approximation.ansatz)),
        residual_(approximation.original, problem.residuals()) {}

  /// `solution` gives all quantities, or is empty. `means` are the parameters of the ansatz.
  Table operator()(const mesh::MappedPoints& at, const measure::PointFunction& solution,
                   const std::vector<double>& means = {}) const {
    std::vector<Table> tables{network_(at, means)};
    if (solution) {
      tables.push_back(solution(at));
      tables.push_back(tables[0] - tables[1]);
    }
    tables.push_back(residual_(at));
    return stacked(tables);
  }

private:
  problem::Formula network_;
  problem::Formula residual_;
};

std::vector<mesh::Subcell> own_coarse_cells(const problem::Problem& problem) {
  return parallel::locally_owned(mesh::all_coarse_cells(problem.coarse_mesh));
}

/// `drawing`, whose function needs points with a time.
Drawing at_time(Drawing drawing, double time) {
  drawing.values = [values = drawing.values, time](const mesh::MappedPoints& at) {
    return values(mesh::at_time(at, time));
  };
  return drawing;
}

} // namespace

Drawing draw_fields(const problem::Problem& problem, const std::vector<mesh::Subcell>& active_cells,
                    const fem::FieldFunction& fields, const std::string& kind) {
  return {active_cells, columns_of(fields_of(problem), kind),
          [fields](const mesh::MappedPoints& at) { return fields(at, 0).table; }};
}

Drawing side_by_side(const std::vector<Drawing>& drawings) {
  Drawing all = drawings.at(0);
  for (int k = 1; k < count(drawings); ++k)
    append(all.columns, drawings[k].columns);
  all.values = [drawings](const mesh::MappedPoints& at) {
    std::vector<Table> tables;
    for (const Drawing& drawing : drawings)
      tables.push_back(drawing.values(at));
    return stacked(tables);
  };
  return all;
}

Drawing draw_solution(const reference::Verifier& verifier) {
  const std::vector<problem::Quantity> quantities = verifier.formulation().problem.quantities_of_solution();
  verifier.check_has_values();
  return {verifier.active_cells(), columns_of(quantities, ""), verifier.function_of(entries_of(quantities))};
}

Drawing draw_comparison(const reference::Comparison& comparison) {
  const reference::Verifier& verifier = *comparison.verifier.stationary;
  const problem::Problem& problem = verifier.formulation().problem;
  measure::PointFunction solution;
  if (verifier.has_solution())
    solution = verifier.function_of(entries_of(problem.quantities));
  return {.active_cells = verifier.active_cells(),
          .columns = compared_columns(comparison, verifier.has_solution()),
          .values = [values = ComparedValues(problem, comparison.approximation),
                     solution](const mesh::MappedPoints& at) { return values(at, solution); }};
}

Animation animate_solution(const reference::EvolutionVerifier& verifier) {
  const std::vector<problem::Quantity> quantities = verifier.formulation().problem.quantities_of_solution();
  const std::vector<Column> columns = columns_of(quantities, "");
  const auto play = [&verifier, columns, entries = entries_of(quantities)](const std::vector<double>& times,
                                                                           const Animation::Visitor& visit) {
    verifier.visit_snapshots(times, entries, [&](const reference::Snapshot& snapshot) {
      visit(snapshot.time,
            at_time({parallel::locally_owned(snapshot.cells), columns, snapshot.values}, snapshot.time));
    });
  };
  return {verifier.span(), play, columns};
}

Animation animate_comparison(const reference::Comparison& comparison) {
  const reference::EvolutionVerifier& verifier = *comparison.verifier.in_time;
  const std::vector<Column> columns = compared_columns(comparison, verifier.has_solution());
  const auto play = [&, columns](const std::vector<double>& times, const Animation::Visitor& visit) {
    const problem::Problem& problem = verifier.formulation().problem;
    const ComparedValues values(problem, comparison.approximation);
    const auto show = [&](const reference::Snapshot& snapshot) {
      const std::vector<double> means =
          reference::means_at(verifier.formulation(), comparison.approximation, snapshot.time).values;
      const auto at_points = [&](const mesh::MappedPoints& at) { return values(at, snapshot.values, means); };
      visit(snapshot.time,
            at_time({parallel::locally_owned(snapshot.cells), columns, at_points}, snapshot.time));
    };
    if (verifier.has_solution()) {
      verifier.visit_snapshots(times, entries_of(problem.quantities), show);
      return;
    }
    for (const double time : times)
      show({.time = time, .cells = mesh::all_coarse_cells(problem.coarse_mesh), .values = {}});
  };
  return {verifier.span(), play, columns};
}

Animation animate_ansatz(const problem::Problem& problem, const problem::Ansatz& ansatz,
                         const std::string& kind) {
  const Drawing drawing =
      draw_fields(problem, own_coarse_cells(problem), reference::as_function(ansatz), kind);
  const auto play = [drawing](const std::vector<double>& times, const Animation::Visitor& visit) {
    for (const double time : times)
      visit(time, at_time(drawing, time));
  };
  return {problem.evolution.value().span, play, drawing.columns};
}

} // namespace pinncheck::report
