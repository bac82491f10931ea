#pragma once

#include "measure/integrate.h"

/// Tells the values of a function from what rounding makes of them near a 0/0, and from the wrong branch that
/// it takes on a face. The function is not negative, and is known by its values alone.
namespace pinncheck::measure {

/// One row of a density, on one piece.
struct PieceFunction {
  const mesh::CoarseMesh& coarse_mesh;
  const Integrand& density;
  Piece piece;
  int row = 0;
};

/// In unit coordinates: the distance at which values on this piece are compared.
double probing_step(const mesh::CoarseMesh& coarse_mesh, const mesh::CellOrFace& piece);

/// How a value is reached from within the piece.
enum class Approach {
  /// It is not: the value is rounding, or a branch from beyond a face.
  none,
  /// The values close by agree with it, or climb to it steadily, as they do at a cusp or a thin layer.
  bounded,
  /// They climb steadily and do not level off. The value is only where rounding stopped them.
  unbounded
};

/// `value` was found at `unit`.
Approach approach_to(const PieceFunction& f, const Point& unit, double value);

/// Whether the function falls off within a hundred steps of `unit`, whichever way one goes: it may have a
/// pole.
bool is_steep(const PieceFunction& f, const Point& unit, double value);

/// The function at the points of `rule` on a window within the piece, with NaN where it is not smooth over a
/// few steps. The window must be at least 8 steps wide.
std::vector<double> smooth_values(const PieceFunction& f, const mesh::CellOrFace& window,
                                  const Quadrature& rule);

} // namespace pinncheck::measure
