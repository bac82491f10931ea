#pragma once

// Tables of a model's values at points of the domain: the user's predictions, or measured data.

#include "io/tables/csv.h"
#include "mesh/locate.h"
#include "problem/ansatz.h"

#include <filesystem>

namespace pinncheck::reference {

struct Predictions {
  /// The file, and the line of each point in it, for messages.
  std::string source;
  std::vector<int> lines = {};
  std::vector<mesh::Location> places = {};
  /// Entry [i][c] is component c at point i.
  Table values = {};
  /// What the user should know of how the table was read.
  std::vector<std::string> notes = {};
};

/// Whether the name ends as that of a table does, in any letter case.
bool is_table_name(const std::filesystem::path& path);

/// Collective. Throws an InputError if the table does not fit the problem's fields, or a point lies outside.
Predictions read_predictions(const problem::Problem& problem, const std::filesystem::path& path,
                             io::ValueKind kind = io::ValueKind::predicted);

/// Throws an InputError unless the ansatz gives these values. Returns the largest difference, relative to the
/// largest value of its field.
double confirm(const problem::Problem& problem, const problem::Ansatz& ansatz,
               const Predictions& predictions);

} // namespace pinncheck::reference
