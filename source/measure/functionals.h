#pragma once

#include "measure/integrate.h"
#include "mesh/locate.h"
#include "problem/problem.h"

/// Evaluates a functional of any fields that can be evaluated in batches.
namespace pinncheck::measure {

/// The part of the domain on which a functional is taken. Both arguments must outlive it.
class Support {
public:
  Support(const problem::Problem& problem, const problem::Functional& functional);

  /// Its part in an active cell: nothing, the cell, or some of its faces. For a value it is a small subcell
  /// about the point, since an error may happen to vanish at the point itself.
  [[nodiscard]] mesh::CellsOrFaces within(const mesh::Subcell& cell) const;
  /// Whether a point of the domain may lie in its closure.
  [[nodiscard]] bool touches(const Point& x) const;
  /// Set for a value.
  [[nodiscard]] const std::optional<mesh::Location>& point() const { return point_; }

private:
  [[nodiscard]] mesh::CellsOrFaces cell_or_faces(const mesh::Subcell& cell) const;

  const mesh::CoarseMesh& coarse_mesh_;
  const problem::Functional& functional_;
  std::optional<mesh::Location> point_;
};

/// Two rows: `expression`, and its size. That is its magnitude, but no less than a tenth of how it would
/// change if the fields varied by their `amplitudes` over the domain. So a flux that vanishes has a size too,
/// against which to judge its error. There is an amplitude for each component, or none.
Exprs with_size(Expr expression, const std::vector<double>& amplitudes, double diameter);

struct Taken {
  double value = 0;
  /// How far the quadrature or the search may have missed it; estimated.
  double error = 0;
  /// The integral of the size; or its largest value, or its value at the point.
  double size = 0;
  bool is_finite = true;
  /// Of a maximum or a minimum.
  Point at = {};
};

struct FunctionalInput {
  /// This rank's part of the domain.
  std::vector<mesh::Subcell> cells;
  /// The rows of `with_size` on one of those cells.
  Integrand rows;
  int n_points = 0;
  /// A maximum or a minimum leaves out the disks of this radius about these points: see
  /// `Seminorms::hole_radius`.
  std::vector<Point> holes = {};
  double hole_radius = 0;
};

/// Collective.
Taken take_functional(const problem::Problem& problem, const problem::Functional& functional,
                      const FunctionalInput& input);

} // namespace pinncheck::measure
