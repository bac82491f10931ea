#pragma once

// What a pole in the coefficient of order zero does to the constants.
//
// A potential kappa / r^2 is as strong as the second derivatives. Let H be the best constant in Hardy's
// inequality at the pole,
//
//   int |grad v|^2 >= H int v^2 / r^2.
//
// Among functions that concentrate ever more at the pole, the ratio of these integrals takes all values from
// H to infinity. So for -a laplacian + kappa / r^2, the quotient a(v, v) / |grad v|^2 covers the range from a
// to a + kappa / H. A mesh of size h comes only within about 1 / log(h)^2 of that end, so it is worked out
// here. A weaker pole leaves no trace in the limit, and a stronger one makes the quotient infinite.
//
// kappa and the power are read numerically (pole_search.h), so nothing here is proven.

#include "constants/range.h"
#include "forms/formulation.h"

namespace pinncheck::constants {

/// A pole as one coarse cell sees it.
struct Pole {
  Point at = {};
  /// The coarse cell, or that face of it which the pole covers.
  mesh::CellOrFace on = {};
  /// For a pole at a point: its unit coordinates.
  Point unit_point = {};
  /// How many levels of refinement towards it are of use.
  int n_levels = 0;
};

struct Poles {
  std::vector<Pole> all = {};
  /// Bounds on the least quotient at the poles with a negative kappa. They are infinite if there are none.
  Range least_quotient = {HUGE_VAL, HUGE_VAL};
  /// Bounds on the largest magnitude of a quotient at any pole.
  Range largest_quotient = {0, 0};
  /// The pole that sets `least_quotient.lower`, with its kappa and its H.
  Pole worst = {};
  double kappa = 0;
  double hardy = 0;
};

/// Every rank finds them all. A nonlinear problem's are those of its linearisation at zero. `least_stiffness`
/// is that of `SymbolRange`.
Poles find_poles(const forms::Formulation& formulation, double least_stiffness);

/// For each of `active_cells`: whether it touches a pole, and has fewer levels than are of use there.
std::vector<bool> cells_to_halve_at_poles(const Poles& poles, const std::vector<mesh::Subcell>& active_cells,
                                          int dim);

/// Collective. About how far the discrete quotient stays above `least_quotient`, since the space resolves the
/// worst pole only down to some distance. It is zero if there is no Hardy inequality.
double truncation_excess(const Poles& poles, const mesh::CoarseMesh& coarse_mesh,
                         const std::vector<mesh::Subcell>& active_cells, int degree);

} // namespace pinncheck::constants
