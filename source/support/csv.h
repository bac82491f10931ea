#pragma once

#include <filesystem>
#include <vector>

namespace pinncheck {

struct PointRow {
  int line = 0;
  std::vector<double> coordinates;
};

/// The first `columns` numbers of each row of a table of points; further columns are ignored.
///
/// Cells are separated by commas, semicolons, tabs or spaces; with the last three a comma is a decimal
/// mark. Empty rows, comments (# or %) and rows of words above the first number are passed over.
std::vector<PointRow> read_points(const std::filesystem::path& path, int columns);

} // namespace pinncheck
