#include "report/drawings.h"

#include "support/containers.h"

namespace pinncheck::report {
namespace {

void add_columns(const problem::Problem& problem, const std::string& kind, Drawing& drawing) {
  for (const Field& unknown : problem.fields())
    drawing.columns.push_back({.field = unknown.name, .kind = kind, .is_vector = unknown.is_vector});
}

/// Gives the last `n_fields` columns the `worst_point` of the first entries of `results`.
template <class Result>
void mark_worst_points(const std::vector<Result>& results, int n_fields, Drawing& drawing) {
  for (int f = 0; f < n_fields; ++f)
    if (!results[f].worst_point.empty())
      drawing.columns[count(drawing.columns) - n_fields + f].worst = point_at(results[f].worst_point);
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

} // namespace

Drawing draw_fields(const problem::Problem& problem, const std::vector<mesh::Subcell>& active_cells,
                    const fem::FieldFunction& fields, const std::string& kind) {
  Drawing drawing{active_cells, {}, [fields](const mesh::MappedPoints& at) { return fields(at, 0).table; }};
  add_columns(problem, kind, drawing);
  return drawing;
}

Drawing draw_verification(const reference::Verifier& verifier, const reference::Approximation& approximation,
                          const Verification& verification) {
  const problem::Problem& problem = verifier.formulation().problem;
  const problem::Formula network(approximation.ansatz, problem::all_components(problem.components()));
  const problem::Formula residual(approximation.ansatz, problem.residuals());
  Drawing drawing{.active_cells = verifier.active_cells(), .columns = {}, .values = {}};
  drawing.values = [network, residual, solution = verifier.solution()](const mesh::MappedPoints& at) {
    std::vector<Table> tables{network(at)};
    if (solution) {
      tables.push_back(solution(at, 0).table);
      tables.push_back(tables[0] - tables[1]);
    }
    tables.push_back(residual(at));
    return stacked(tables);
  };

  add_columns(problem, "network", drawing);
  if (verifier.has_solution()) {
    add_columns(problem, "reference", drawing);
    add_columns(problem, "error", drawing);
    mark_worst_points(verification.errors, count(problem.fields()), drawing);
  }
  add_columns(problem, "residual", drawing);
  mark_worst_points(verification.residuals.value().equations, count(problem.fields()), drawing);
  return drawing;
}

} // namespace pinncheck::report
