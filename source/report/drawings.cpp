#include "report/drawings.h"

#include "support/text.h"

namespace pinncheck {
namespace {

void add_columns(const Problem& problem, const std::string& suffix, Drawing& drawing) {
  for (const Field& f : problem.fields())
    drawing.columns.push_back({f.name + suffix, f.is_vector});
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
                    const std::string& suffix) {
  Drawing drawing{leaves, {}, [fields](const Sample& at) { return fields(at, 0).table; }};
  add_columns(problem, suffix, drawing);
  return drawing;
}

Drawing draw_verdict(const Problem& problem, const Verification& verification, const Verdict& verdict) {
  const auto values = [&verification, network = Formula(verdict.ansatz, all_components(problem.components())),
                       residual = Formula(verdict.ansatz, problem.residuals())](const Sample& at) {
    std::vector<Table> tables{network(at), residual(at)};
    if (verification.solution) {
      tables.push_back(verification.solution(at, 0).table);
      tables.push_back(tables[0] - tables[2]);
    }
    return stacked(tables);
  };
  Drawing drawing{verification.leaves, {}, values};
  for (const char* suffix : {"_network", "_residual"})
    add_columns(problem, suffix, drawing);
  for (const char* suffix : {"_reference", "_error"})
    if (verification.solution)
      add_columns(problem, suffix, drawing);
  return drawing;
}

} // namespace pinncheck
