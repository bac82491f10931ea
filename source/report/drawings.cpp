#include "report/drawings.h"

#include "support/text.h"

namespace pinncheck {
namespace {

void add_columns(const Problem& problem, const std::string& kind, Drawing& drawing) {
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

Drawing draw_fields(const Problem& problem, const std::vector<Patch>& leaves, const FieldFunction& fields,
                    const std::string& kind) {
  Drawing drawing{leaves, {}, [fields](const Sample& at) { return fields(at, 0).table; }};
  add_columns(problem, kind, drawing);
  return drawing;
}

Drawing draw_verdict(const Problem& problem, const Verification& verification, const Verdict& verdict) {
  const auto values = [&verification, network = Formula(verdict.ansatz, all_components(problem.components())),
                       residual = Formula(verdict.ansatz, problem.residuals())](const Sample& at) {
    std::vector<Table> tables{network(at)};
    if (verification.solution) {
      tables.push_back(verification.solution(at, 0).table);
      tables.push_back(tables[0] - tables[1]);
    }
    tables.push_back(residual(at));
    return stacked(tables);
  };
  Drawing drawing{verification.leaves, {}, values};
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

} // namespace pinncheck
