#pragma once

#include "numerics/variables.h"
#include <filesystem>
#include <string>
#include <vector>

/// Reads tables with one point a row, as spreadsheets, NumPy, pandas, R, ParaView and DeepXDE write them.
/// docs/tables.md states the conventions. A column that is taken for another would give a false result, so
/// the reader refuses a table that leaves a doubt, and reports what it has guessed.
namespace pinncheck::io {

struct PointRow {
  /// Its line in the file, from 1, for messages.
  int line = 0;
  std::vector<double> coordinates;
  /// In the order in which they were asked for, whatever that of the columns.
  std::vector<double> values = {};
};

/// Which to take of two columns such as u_pred and u_true.
enum class ValueKind { predicted, measured };

/// The rows of a table of points with `dim` coordinates. There is at least one, and all numbers are finite.
///
/// `value_names` are the components to read besides, as "p" or "v[0]". If there are none, further columns are
/// ignored. Columns are found by their names in the header, or without one by their order.
/// `notes`, unless it is null, is extended by what the user should know of how the table was read.
/// Throws an InputError that names the line, for a damaged row or an ambiguous header.
std::vector<PointRow> read_points(const std::filesystem::path& path, int dim,
                                  const std::vector<std::string>& value_names = {},
                                  std::vector<std::string>* notes = nullptr,
                                  ValueKind kind = ValueKind::predicted);

/// The same for the variables of a problem: the coordinates that it has, and then t if it has time.
std::vector<PointRow> read_points(const std::filesystem::path& path, const Variables& variables,
                                  const std::vector<std::string>& value_names,
                                  std::vector<std::string>* notes, ValueKind kind = ValueKind::predicted);

/// What a table offers, for a caller that takes some of the columns as well as all.
struct TableOutline {
  /// How many numbers its rows have.
  int width = 0;
  /// The variables that its header names, and the indices of the values that it names.
  std::vector<std::string> coordinates = {};
  std::vector<int> values = {};
};
TableOutline outline_of(const std::filesystem::path& path, const Variables& variables,
                        const std::vector<std::string>& value_names);

} // namespace pinncheck::io
