#pragma once

#include "io/tables/csv.h"
#include "mesh/locate.h"
#include "reference/norms.h"

#include <filesystem>

namespace pinncheck::reference {

/// A model's values at some points of the domain.
struct Predictions {
  std::string source;
  std::vector<int> lines = {};
  std::vector<mesh::Location> places = {};
  /// One row for each point, with all components.
  Table values = {};
  /// What the user should know of how the table was read.
  std::vector<std::string> notes = {};
};

/// Whether the name ends as that of a table does, in any letter case.
bool is_table_name(const std::filesystem::path& path);

/// Collective.
Predictions read_predictions(const problem::Problem& problem, const std::filesystem::path& path,
                             io::ValueKind kind = io::ValueKind::predicted);

/// Throws an InputError unless the ansatz gives these values. Returns the largest relative difference.
double confirm(const problem::Problem& problem, const problem::Ansatz& ansatz,
               const Predictions& predictions);

struct SampledErrors {
  /// For each field, the "norms" rms and max over the points.
  std::vector<QuantityErrors> errors;
  int points = 0;
  /// Empty with [exact].
  std::optional<Reference> reference = {};
  std::vector<std::string> warnings = {};
};

/// Collective. Compares with the solution at those points where `window` is not zero.
SampledErrors compare_predictions(const forms::Formulation& formulation, const Predictions& predictions,
                                  Expr window);

} // namespace pinncheck::reference
