#pragma once

#include "analysis/norms.h"
#include "mesh/locate.h"
#include "support/csv.h"

#include <filesystem>

namespace pinncheck {

/// A model's values at some points of the domain.
struct Predictions {
  std::string source;
  std::vector<int> lines = {};
  std::vector<Location> places = {};
  /// One row for each point, with all components.
  Table values = {};
  /// What the user should know of how the table was read.
  std::vector<std::string> notes = {};
};

/// Whether the name ends as that of a table does, in any letter case.
bool is_table_name(const std::filesystem::path& path);

/// Collective.
Predictions read_predictions(const Problem& problem, const std::filesystem::path& path,
                             ValueKind kind = ValueKind::predicted);

/// Throws an InputError unless the ansatz gives these values. Returns the largest relative difference.
double confirm(const Problem& problem, const Ansatz& ansatz, const Predictions& predictions);

struct SampledErrors {
  /// For each field, the "norms" rms and max over the points.
  std::vector<QuantityErrors> errors;
  int points = 0;
  /// Empty with [exact].
  std::optional<Reference> reference = {};
  std::vector<std::string> warnings = {};
};

/// Collective. Compares with the solution at those points where `window` is not zero.
SampledErrors compare_predictions(const Problem& problem, const Predictions& predictions, Expr window);

} // namespace pinncheck
