#pragma once

#include "io/tables/csv.h"

/// Matches the names in a table's header with the coordinates and components that are wanted. The section
/// "The header" of docs/tables.md lists the spellings that are understood.
namespace pinncheck::io::csv {

struct WantedColumns {
  /// The number of coordinates. As inputs of a network, there may be more than three.
  int dim = 1;
  /// The components, as "p" or "v[0]".
  std::vector<std::string> values = {};
  ValueKind kind = ValueKind::predicted;
  /// Whether the last coordinate is t.
  bool ends_in_time = false;
  std::array<std::string, 3> axes = Variables().axes;

  [[nodiscard]] bool is_time(int axis) const { return ends_in_time && axis == dim - 1; }
  /// The coordinates, then the components. Beyond three dimensions the coordinates are x0, x1 and so on.
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] int size() const { return dim + static_cast<int>(values.size()); }
};

/// The indices in `wanted.names()` of the columns that are named in `cells`.
std::vector<int> named_entries(const std::vector<std::string>& cells, const WantedColumns& wanted);

/// How many of the wanted columns are named in `cells`. This tells a header from a title or a row of units.
int count_known_names(const std::vector<std::string>& cells, const WantedColumns& wanted);

/// For each of `wanted.names()`, the index of its column. `header` has a name for each column, which may be
/// empty. If the names leave a doubt, it throws an InputError that starts with `place`, such as "t.csv:1".
std::vector<int> match_columns(const std::vector<std::string>& header, const WantedColumns& wanted,
                               const std::string& place);

} // namespace pinncheck::io::csv
