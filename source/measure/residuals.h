#pragma once

#include "measure/regularity.h"

namespace pinncheck::measure {

/// The L2 norm and the largest Euclidean length of a residual. Each is empty if it is not finite.
struct ResidualNorms {
  std::string name;
  /// For a condition: where it holds.
  std::string part = {};
  std::optional<double> l2 = {};
  std::optional<double> max = {};
  Point at = {};
};

/// How far some fields are from satisfying a problem, point by point.
struct Residuals {
  ResidualNorms interior;
  std::vector<ResidualNorms> equations;
  ResidualNorms boundary;
  std::vector<ResidualNorms> conditions;
  /// The jump in the normal flux, for each pair of materials. Within cells only `max` is found.
  std::vector<ResidualNorms> interfaces;
  std::vector<std::string> warnings;
};

/// Collective. `leaves` is this rank's part of a mesh that resolves the data.
Residuals measure_residuals(const forms::Formulation& formulation, const Regularity& regularity,
                            const problem::Ansatz& ansatz, const std::vector<mesh::Subcell>& active_cells);

/// Sums of squares of groups of consecutive rows, and last their total. Group k has `sizes[k]` rows.
Table grouped_squares(const Table& values, const std::vector<int>& sizes);

} // namespace pinncheck::measure
