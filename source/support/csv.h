#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace pinncheck {

struct PointRow {
  int line = 0;
  std::vector<double> coordinates;
  std::vector<double> values = {};
};

/// The first `columns` numbers of each row of a table of points; further columns are ignored.
/// If a header names x, y and z, the numbers come from those columns.
///
/// Cells are separated by commas, semicolons, tabs or spaces; with the last three a comma is a decimal
/// mark. Empty rows, comments (# or %) and rows of words above the first number are passed over.
///
/// `values` names further columns to read. They follow the coordinates in order, unless a header places them.
std::vector<PointRow> read_points(const std::filesystem::path& path, int columns,
                                  const std::vector<std::string>& values = {});

} // namespace pinncheck
