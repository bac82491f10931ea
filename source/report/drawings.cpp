#include "report/drawings.h"

#include "support/containers.h"

namespace pinncheck::report {
namespace {

void add_columns(const problem::Problem& problem, const std::string& kind, Drawing& drawing) {
  for (const Field& f : problem.fields())
    drawing.columns.push_back({f.name, kind, f.is_vector});
}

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

Drawing draw_verification(const problem::Problem& problem, const reference::JointVerification& verification,
                          const reference::Verification& verdict) {
  const auto values =
      [&verification,
       network = problem::Formula(verdict.ansatz, problem::all_components(problem.components())),
       residual = problem::Formula(verdict.ansatz, problem.residuals())](const mesh::MappedPoints& at) {
        std::vector<Table> tables{network(at)};
        if (verification.solution) {
          tables.push_back(verification.solution(at, 0).table);
          tables.push_back(tables[0] - tables[1]);
        }
        tables.push_back(residual(at));
        return stacked(tables);
      };
  Drawing drawing{verification.active_cells, {}, values};
  for (const std::string_view kind : {"network", "reference", "error", "residual"})
    if (verification.solution || kind == "network" || kind == "residual")
      add_columns(problem, std::string(kind), drawing);
  for (int k = 0; k < count(drawing.columns); ++k) {
    const int f = k % count(problem.fields());
    Column& column = drawing.columns[k];
    if (column.kind == "residual" && verdict.residuals.equations[f].max > 0)
      column.worst = verdict.residuals.equations[f].at;
    else if (column.kind == "error" && verdict.errors[f].norms.back().absence.empty())
      column.worst = verdict.errors[f].worst;
  }
  return drawing;
}

} // namespace pinncheck::report
