#pragma once

#include "forms/formulation.h"

namespace pinncheck::measure {

/// A cell, or a face of the boundary, within which the data jump.
struct CutCell {
  mesh::CellOrFace on;
  /// A point in the material with the lowest data, and one in that with the highest.
  std::array<Point, 2> materials = {};
  /// Whether only a load jumps, and the quadrature sees both of its values.
  bool is_mild = false;
};

struct Cuts {
  std::vector<CutCell> cells;
  /// Relative to the domain: how far a jump that runs along faces may lie from them.
  double misfit = 0;
};

/// Of these leaves, and their faces with a natural condition. Interval arithmetic leads the search, so a film
/// is found however thin it is beside the cell, down to 1e-12 of it.
Cuts find_cuts(const forms::Formulation& formulation, const std::vector<mesh::Subcell>& active_cells);

/// The problem with each cut patch filled with its lowest material, for `end` 0, or with its highest, for 1.
/// It is meant for the leaves that the cuts were found on.
forms::Formulation with_cuts_filled(forms::Formulation formulation, const Cuts& cuts, int end);

} // namespace pinncheck::measure
