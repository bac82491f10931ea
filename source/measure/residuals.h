#pragma once

#include "measure/regularity.h"
#include "measure/time_slabs.h"

/// Estimates the norms of the strong residuals of an ansatz: how far it is from satisfying the equations and
/// the conditions point by point. That needs no solution. For proven bounds, see
/// proof/common/residual_bounds.h.
namespace pinncheck::measure {

/// The norms of one residual. That of a vector or of a system is measured by its Euclidean length.
struct ResidualNorms {
  /// The text of the equation or the condition, or the name of the interface. Empty for a total.
  std::string name;
  /// For an equation: its field. For a condition: the part of the boundary where it holds.
  std::string part = {};
  /// Each is empty if it is not finite.
  std::optional<double> l2 = {};
  std::optional<double> max = {};
  /// Where the residual is largest.
  Point at = {};
  double time = 0;
};

struct Residuals {
  /// All equations together, and then each alone, in the order of the fields.
  ResidualNorms interior;
  std::vector<ResidualNorms> equations;
  /// All conditions together, and then each alone: those of `Boundary::conditions`, then the periods. Those
  /// at points come last, and are no part of the total.
  ResidualNorms boundary;
  std::vector<ResidualNorms> conditions;
  /// The jump in the normal flux, as `flux_jumps` gives it.
  std::vector<ResidualNorms> interfaces;
  /// With time: all initial conditions together, and then each alone.
  std::optional<ResidualNorms> initial = {};
  std::vector<ResidualNorms> initial_conditions = {};
  /// As in the public Residuals.
  std::vector<ResidualNorms> value_jumps = {};
  std::vector<ResidualNorms> own_equations = {};
  std::vector<ResidualNorms> own_conditions = {};
  /// Sentences for the user on figures that are missing or inaccurate.
  std::vector<std::string> warnings;
};

/// Collective. `active_cells` is this rank's part of a mesh that resolves the data. For `narrow_peaks`, see
/// network_pieces.h.
Residuals measure_residuals(const forms::Formulation& formulation, const Regularity& regularity,
                            const problem::Ansatz& ansatz, const std::vector<mesh::Subcell>& active_cells,
                            const std::vector<Point>& narrow_peaks = {});

/// Collective. The same for a problem with time, over its whole interval.
Residuals measure_residuals(const forms::Formulation& formulation, const std::vector<TimeSlab>& slabs,
                            const problem::Ansatz& ansatz);

/// Row k of the result is the sum of squares of the next `group_sizes[k]` rows of `values`. One more row, the
/// last, holds the total of all groups.
Table grouped_squares(const Table& values, const std::vector<int>& group_sizes);

} // namespace pinncheck::measure
