#pragma once

#include "io/tables/csv.h"

/// What the names in a table's header mean.
namespace pinncheck::io {

struct WantedColumns {
  int dim = 1;
  /// The components, as "p" or "v[0]".
  std::vector<std::string> values = {};
  ValueKind kind = ValueKind::predicted;

  /// The coordinates, then the components.
  [[nodiscard]] std::vector<std::string> names() const;
};

/// How many cells of a row name a wanted column. This tells a header from a title or a row of units.
int count_known_names(const std::vector<std::string>& cells, const WantedColumns& wanted);

/// The column of each of `wanted.names()`. `header` has a name for each column, which may be empty. Throws an
/// InputError that starts with `place` if the names leave a doubt.
std::vector<int> match_columns(const std::vector<std::string>& header, const WantedColumns& wanted,
                               const std::string& place);

} // namespace pinncheck::io
