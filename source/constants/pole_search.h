#pragma once

// Finds where an operator's coefficient of order zero is unbounded, and reads off how it grows. poles.h draws
// the consequences.
//
// Advection counts too. In a(v, v), the term b . grad(v) v integrates by parts to -div(b) v^2 / 2, so what is
// searched is the *potential* c - div(b) / 2.
//
// The search is a heuristic. It finds poles that cover a coarse face on the boundary, and at most one point
// in each coarse cell that does not touch such a face.

#include "constants/range.h"
#include "forms/formulation.h"

namespace pinncheck::constants {

/// Empirical. A power that is read within this of a threshold counts as lying at it.
constexpr double power_margin = 0.02;
/// Relative. Points, normals and unit coordinates that agree to this are the same. Empirical: it allows for
/// nodes with six digits.
constexpr double pole_tolerance = 1e-6;

/// The potential along rays from a pole, as kappa / r^power.
struct Growth {
  /// The largest of any ray.
  double power = 0;
  /// The range of r^2 times the potential close to the pole, over the rays. For the power 2 that is kappa,
  /// and it includes the error of the reading. For another power only its sign has a meaning.
  Range kappa = {};
  /// The symmetric part of the second-order coefficients next to the pole, on the last ray.
  Table diffusion = {};
};

/// A coarse face on the boundary, all along which the potential is unbounded. r is the distance from it.
struct FacePole {
  struct Ray {
    Point origin = {};
    /// The outward normal. The ray runs against it.
    Point normal = {};
    Growth growth = {};
  };
  mesh::Subface face;
  bool is_essential = false;
  std::vector<Ray> rays = {};
};

/// A point at which the potential is unbounded, with the cone that the domain fills there.
struct PointPole {
  /// The point as one of the coarse cells round it sees it.
  struct InCell {
    mesh::Subcell cell = {};
    Point unit_point = {};
    Point at = {};
  };
  /// A face of the boundary through the point.
  struct Wall {
    Point normal;
    bool is_essential = false;
  };
  std::vector<InCell> cells = {};
  Growth growth = {};
  /// One for each such face of each cell, so a plane may occur several times.
  std::vector<Wall> walls = {};
  /// In 2D: the angle of the cone.
  double angle = 0;
};

struct FoundPoles {
  std::vector<FacePole> faces;
  std::vector<PointPole> points;
};

/// The poles of the potential that couples one primal component to itself. A nonlinear problem is linearised
/// at zero. It searches the whole coarse mesh, and is not collective.
FoundPoles search_poles(const forms::Formulation& formulation, int component);

} // namespace pinncheck::constants
