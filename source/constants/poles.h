#pragma once

#include "fem/triangulation.h"
#include "forms/formulation.h"

namespace pinncheck::constants {

/// A place at which an operator's coefficient of order zero grows like a power of 1 / r, with r the distance
/// from a point or from the boundary.
struct Pole {
  Point at = {};
  /// A box that it touches, with the side that it covers or else its unit coordinates.
  mesh::CellOrFace box = {};
  Point unit = {};
  /// How many halvings of the cells towards it are of use.
  int depth = 0;
};

/// What the poles make of a(v, v) / |grad v|^2 for functions that concentrate ever more at one of them.
///
/// A coefficient kappa / r^2 is as strong as the second derivatives. By Hardy's inequality, whose best
/// constant is H, the quotient of -a laplacian + kappa / r^2 then covers the range from a to a + kappa / H. A
/// mesh of size h comes only within 1 / log(h)^2 of that end, so it is worked out instead.
struct Poles {
  std::vector<Pole> all = {};
  /// The least quotient lies between these two, and so does the largest size of one. Either may be infinite.
  std::array<double, 2> least = {HUGE_VAL, HUGE_VAL};
  std::array<double, 2> most = {0, 0};
  /// Of the pole that sets `least`: where it is, and its kappa and H.
  Pole worst = {};
  double kappa = 0;
  double hardy = 0;

  /// How far above `least` the quotient stays on a mesh that resolves distances from 1 down to exp(-`span`).
  [[nodiscard]] double truncation(double span) const;
};

/// Every rank finds them all. A nonlinear problem's are those of its linear part. `least_stiffness` is a
/// lower bound on the second-order part of a system.
Poles find_poles(const forms::Formulation& formulation, double least_stiffness);

/// Collective. Halves the leaves at the poles, as long as there will be no more than `most_leaves`.
void grade_to_poles(fem::Triangulation& triangulation, const Poles& poles, int dim, double most_leaves);

/// Collective. The longest edge of the smallest leaf at a pole.
double cell_size_at(const Pole& pole, const fem::Triangulation& triangulation,
                    const mesh::CoarseMesh& coarse_mesh);

} // namespace pinncheck::constants
