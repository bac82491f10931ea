#include "report/functionals_report.h"

#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::report {

std::optional<double> relative_error_of(const FunctionalValue& functional) {
  if (!functional.error || !(std::abs(*functional.reference) > functional.uncertainty))
    return std::nullopt;
  return std::abs(*functional.error / *functional.reference);
}

void add_functionals(const std::vector<FunctionalValue>& functionals, Columns columns, Json& json) {
  for (const FunctionalValue& functional : functionals) {
    Json& entry = json["functionals"][functional.name];
    entry["reference"] = or_null(functional.reference.optional());
    entry["uncertainty"] = functional.reference ? Json(functional.uncertainty) : Json();
    if (columns == Columns::with_network) {
      entry["network"] = or_null(functional.network.optional());
      entry["error"] = or_null(functional.error.optional());
    }
    if (!functional.at.empty())
      entry["at"] = functional.at;
  }
}

Section functionals_section(const std::vector<FunctionalValue>& functionals, Columns columns,
                            std::optional<double> time) {
  constexpr int digits = 7;
  Section section{fmt::format("Functionals{} (estimated)", time ? fmt::format(" at t = {:g}", *time) : ""),
                  {{"name", "reference"}}};
  if (columns == Columns::with_network)
    append(section.rows[0], {"network", "error", "relative"});
  section.rows[0].emplace_back("uncertainty");
  for (const FunctionalValue& functional : functionals) {
    std::vector<std::string> row{functional.name, figure(functional.reference.optional(), digits)};
    if (columns == Columns::with_network)
      append(row, {figure(functional.network.optional(), digits), figure(functional.error.optional()),
                   percent(relative_error_of(functional))});
    row.push_back(functional.reference ? figure(functional.uncertainty, 2) : "-");
    if (!functional.at.empty())
      row.push_back(fmt::format("{}at ({:.5g})",
                                columns == Columns::with_network ? "the reference's lies " : "",
                                fmt::join(functional.at, ", ")));
    section.rows.push_back(row);
  }
  return section;
}

} // namespace pinncheck::report
