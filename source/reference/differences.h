#pragma once

#include "fem/solution.h"
#include "measure/seminorms.h"

namespace pinncheck::reference {

/// How solutions of successive degrees on one forest differ. Each table has a row for each measure and a
/// column for each leaf, and holds squares: of the L2 norm on the leaf, or of the largest length.
struct Differences {
  /// Of the solution of highest degree.
  Table size;
  /// Between the two highest degrees, and between the next two. `earlier` is zero if there are only two.
  Table latest;
  Table earlier;
  /// What rounding alone would give.
  Table rounding;
  /// For each leaf: its share in the latest difference in the problem's own norm, window or not. That is
  /// where errors arise, wherever they show.
  std::vector<double> error_indicators;
};

/// Collective. `levels` are by rising degree. `has_energy` is false if the boundary values jump.
Differences compare_levels(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                           const std::vector<fem::Solution>& levels, bool has_energy);

/// Collective. The norm over all leaves, from one row of such a table.
double total(const Table& squares, int row, measure::SeminormKind part);

/// Collective. For each leaf: the squared L2 norm of `a`, and that of its difference from `b`. Each
/// component is divided by its entry of `units`, if there are any. Multipliers do not count.
Table compare_fields(const forms::Formulation& formulation, const fem::PiecewisePolynomial& a,
                     const fem::PiecewisePolynomial& b, const std::vector<double>& units = {});

} // namespace pinncheck::reference
