#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace pinncheck::io {

struct PointRow {
  int line = 0;
  std::vector<double> coordinates;
  std::vector<double> values = {};
};

/// Which to take of two columns such as u_pred and u_true.
enum class ValueKind { predicted, measured };

/// The rows of a table of points with `dim` coordinates, and in each the components that `values` names, as
/// "p" or "v[0]". Columns are found by the names in the header, or else in that order: docs/tables.md has the
/// rules. `notes` gets what the user should know of how the table was read.
std::vector<PointRow> read_points(const std::filesystem::path& path, int dim,
                                  const std::vector<std::string>& values = {},
                                  std::vector<std::string>* notes = nullptr,
                                  ValueKind kind = ValueKind::predicted);

} // namespace pinncheck::io
