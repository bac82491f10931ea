#include "report/runs_table.h"

#include "plotting/csv.h"
#include "support/containers.h"

#include <fmt/format.h>

#include <map>

namespace pinncheck::report {
namespace {

/// The cells of one run, and the names of all columns so far in the order in which they were met.
void add_cells(const Json& value, const std::string& column, std::map<std::string, std::string>& cells,
               std::vector<std::string>& columns) {
  if (value.is_object()) {
    for (const auto& [key, entry] : value.items())
      add_cells(entry, column.empty() ? key : fmt::format("{}.{}", column, key), cells, columns);
    return;
  }
  // A point is a list, or null.
  if (value.is_array() || (value.is_null() && column.ends_with(".at")) || column == "format_version")
    return;
  if (!contains(columns, column))
    columns.push_back(column);
  if (value.is_string())
    cells[column] = plotting::csv_text(value.get<std::string>());
  else if (value.dump() != "null")
    cells[column] = value.dump();
}

} // namespace

std::string runs_csv(const Json& runs, const std::vector<int>& order) {
  // commands/output_folder.cpp knows this file by these.
  std::vector<std::string> columns{"run", "status"};
  std::vector<std::map<std::string, std::string>> rows(order.size());
  for (int k = 0; k < count(order); ++k) {
    const Json& run = runs.at(order[k]);
    rows[k]["run"] = std::to_string(order[k]);
    for (const std::string key : {"network", "group", "step", "set"})
      if (run.contains(key))
        add_cells(run[key], key, rows[k], columns);
  }
  for (int k = 0; k < count(order); ++k)
    add_cells(runs.at(order[k]), "", rows[k], columns);

  std::vector<std::string> cells(columns.size());
  std::ranges::transform(columns, cells.begin(), plotting::csv_text);
  std::string csv = plotting::csv_row(cells);
  for (std::map<std::string, std::string>& row : rows) {
    std::ranges::transform(columns, cells.begin(), [&](const std::string& column) { return row[column]; });
    csv += plotting::csv_row(cells);
  }
  return csv;
}

} // namespace pinncheck::report
