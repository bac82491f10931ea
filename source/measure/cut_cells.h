#pragma once

#include "forms/formulation.h"

/// Finds the cells within which a coefficient or a load jumps, as that of `if(x < 0.3, 1, 10)` does on a mesh
/// with no face at x = 0.3. Quadrature misplaces such a jump, and the usual error estimate does not see that.
/// To gauge the effect, fill the cut cells with each of their materials in turn, and solve again.
///
/// A *film* is a layer or an inclusion of another material so thin that no quadrature point lies in it.
namespace pinncheck::measure {

/// An active cell, or a face of one on the boundary, within which the data jump.
struct CutCell {
  mesh::CellOrFace on;
  /// In space: a point in the material with the lowest data, and one in that with the highest.
  std::array<Point, 2> materials = {};
  /// Whether only a load jumps, and the quadrature sees both of its values.
  bool is_mild = false;
};

struct Cuts {
  std::vector<CutCell> cells;
  /// A jump that runs very close along faces cuts no cell. This is how far it may lie from them, relative to
  /// the diameter of the domain. It is zero if all such jumps lie on the faces up to rounding.
  double relative_offset = 0;
};

/// Examines these cells, and the natural conditions on their faces. Interval arithmetic leads the search, so
/// a film is found however thin it is, down to 1e-12 of the coarse cell. It is not collective.
Cuts find_cuts(const forms::Formulation& formulation, const std::vector<mesh::Subcell>& active_cells);

/// One of `CutCell::materials`.
enum class Filling { lowest, highest };

/// The problem with each cut cell filled with one of its materials. It must be solved on the active cells
/// that the cuts were found on.
forms::Formulation with_cuts_filled(forms::Formulation formulation, const Cuts& cuts, Filling filling);

} // namespace pinncheck::measure
