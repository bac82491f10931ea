#pragma once

// The raw material of the error estimate: how solutions of successive degrees on one mesh differ, cell by
// cell.

#include "fem/solution.h"
#include "measure/seminorms.h"

namespace pinncheck::reference {

/// Each table has a row for each seminorm and a column for each of this rank's active cells. It holds
/// squares: of the L2 norm on the cell, of the maximum, or of a functional's integral.
struct Differences {
  /// Of the solution of highest degree.
  Table size;
  /// Between the two highest degrees, and between the next two. `earlier` is zero if there are only two.
  Table latest;
  Table earlier;
  /// What rounding alone would give.
  Table rounding;
  /// For each cell: its fraction of the latest difference in the problem's natural norm, window or not,
  /// summed over the blocks. That is where errors arise, wherever they show.
  std::vector<double> error_indicators;
};

/// Whether the solution has a finite natural norm. It has none if its boundary values jump.
enum class Energy { finite, infinite };

/// Collective. `levels` are two or more solutions on the same active cells, by rising degree.
Differences compare_levels(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                           const std::vector<fem::Solution>& levels, Energy energy);

/// An entry of such a table, from the squares at the points of one cell.
double square_on_cell(const double* squares, const mesh::MappedPoints& at, measure::SeminormKind kind);

/// Collective. The seminorm over the cells of all ranks, from one row of such a table.
double total(const Table& squares, int row, measure::SeminormKind kind);

/// How far apart two finite element functions are in L2. Multipliers do not count.
struct FieldDistance {
  /// The norm of the first, and that of the difference, over all ranks.
  double size = 0;
  double distance = 0;
  /// For each of this rank's active cells: the squared norm of the difference.
  std::vector<double> squared_distances = {};
};

/// Collective. Both must be on the same active cells. Each component is divided by its entry of `units`, if
/// there are any, and left out if that is zero.
FieldDistance compare_fields(const forms::Formulation& formulation, const fem::PiecewisePolynomial& first,
                             const fem::PiecewisePolynomial& second, const std::vector<double>& units = {});

} // namespace pinncheck::reference
