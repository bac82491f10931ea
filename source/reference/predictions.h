#pragma once

// Tables of a model's values at points of the domain: the user's predictions, or measured data.

#include "forms/formulation.h"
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
  /// Entry [i][c] is component c at point i. It is zero for one that the table lacks.
  Table values = {};
  /// Those that it has. Only measured data may lack some.
  std::vector<int> components = {};
  /// What the user should know of how the table was read.
  std::vector<std::string> notes = {};
};

/// Whether the name ends as that of a table does, in any letter case.
bool is_table_name(const std::filesystem::path& path);

/// Collective. Throws an InputError if the table does not fit the problem's fields, or a point lies outside.
Predictions read_predictions(const problem::Problem& problem, const std::filesystem::path& path,
                             io::ValueKind kind = io::ValueKind::predicted);

/// The indices of the places that share each time. Without time there is one group.
std::map<std::optional<double>, std::vector<int>> groups_by_time(const std::vector<mesh::Location>& places);

/// Takes its mean over each such group off each component that is fixed only up to a constant. `values` has a
/// row for each place.
void remove_means(const forms::Formulation& formulation, const std::vector<mesh::Location>& places,
                  Table& values);

/// Throws an InputError unless the ansatz gives these values. Returns the largest difference, relative to the
/// largest value of its field.
double confirm(const problem::Problem& problem, const problem::Ansatz& ansatz,
               const Predictions& predictions);

} // namespace pinncheck::reference
