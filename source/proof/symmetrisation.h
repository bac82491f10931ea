#pragma once

/// Talenti's symmetrisation: bounds on the supremum of a solution, by comparison with a ball.
///
/// The difference v of two functions in the problem of scalar_model.h meets the linear operator
///   L v = -div(A grad v) + b . grad v + c v,       b = q - p,      c = c0 - div p,
/// in which a nonlinear term only makes c larger.
///
/// Theorem. Let the whole boundary be Dirichlet's, let p and q be continuous, c >= 0 and c - div b >= 0, and
/// let k > 0 be a lower bound on the eigenvalues of A. Let R be the radius of a ball with at least the volume
/// of the domain. If L v = r - div F weakly, and |v| <= M on the boundary, then for each s in (0, R]
///   sup|v| <= M + min(K2 |r|, Kinf sup|r|) + (s sup|F| + sqrt(G(s)) |F|) / k,
/// where Kinf = R^2 / (2 d k), and
///                 d = 1          d = 2                   d = 3
///   (k K2)^2      R^3 / 6        R^2 / (8 pi)            R / (12 pi)
///   G(s)          (R - s) / 2    log(R / s) / (2 pi)     (1 / s - 1 / R) / (4 pi)

#include "proof/scalar_model.h"
#include "proof/theorem.h"

namespace pinncheck::proof {

struct BallConstants {
  int dim = 1;
  /// R and k.
  Interval radius;
  double diffusion = 0;
  /// K2 and Kinf.
  double from_l2 = 0;
  double from_supremum = 0;
  std::vector<enclosure::Hypothesis> hypotheses = {};

  /// The term in F, for a good s, given upper bounds on sup|F| and |F|.
  [[nodiscard]] double from_flux(double supremum, double l2) const;
};

/// The constants, or the hypothesis that fails.
Expected<BallConstants> ball_constants(const forms::Formulation& formulation, const ScalarModel& model);

/// c. Throws Unproven unless p is continuous and c >= 0, which every maximum principle needs.
Expr nonnegative_reaction(const forms::Formulation& formulation, const ScalarModel& model);

} // namespace pinncheck::proof
