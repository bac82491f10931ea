#pragma once

#include "measure/integrate.h"

/// Tells the true values of a function from spurious ones, for `maximize`. A search for a maximum is drawn to
/// two kinds of those: what rounding makes of a quotient near a 0/0, as of sin(pi x) / (1 - x) near x = 1;
/// and, on a face, the value of a branch that holds only beyond it. The tests are heuristic, since the
/// function is known by its values alone. It must not be negative, and is usually a square.
///
/// Points and distances are in the unit coordinates of the piece's coarse cell.
namespace pinncheck::measure {

/// One row of an integrand, on one piece.
struct PieceFunction {
  const mesh::CoarseMesh& coarse_mesh;
  const Integrand& integrand;
  Piece piece;
  int row = 0;

  /// The distance between the points whose values are compared. It is at most 1/16 of the piece.
  [[nodiscard]] double probing_step() const;
};

/// What the surroundings of a point, within the piece, say of the value there.
enum class ValueKind {
  /// They do not lead up to it: it is rounding, or a branch from beyond a face.
  spurious,
  /// They agree with it, or climb to it steadily, as they do at a cusp or a thin layer.
  bounded,
  /// They scatter as widely as it stands out from them, as the rounding of single precision makes them.
  noisy,
  /// They climb steadily and do not level off. There is a pole, and the value is where rounding stopped it.
  /// Or they overflow, as the value does.
  unbounded
};

/// `value` is that of the function at `unit_point`.
ValueKind classify_value(const PieceFunction& function, const Point& unit_point, double value);

/// Whether the function falls off within a hundred probing steps of `unit_point`, whichever way one goes. It
/// may then have a pole there, even if rounding hides that closer in.
bool is_steep(const PieceFunction& function, const Point& unit_point, double value);

/// The function at the points of `quadrature` on `window`, with NaN where it is not smooth over three probing
/// steps. The window must lie within the piece, and be at least 8 steps wide. It costs four evaluations a
/// point.
std::vector<double> smooth_values(const PieceFunction& function, const mesh::CellOrFace& window,
                                  const Quadrature& quadrature);

} // namespace pinncheck::measure
