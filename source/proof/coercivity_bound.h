#pragma once

/// Lower bounds on the coercivity constant of the form a of scalar_model.h. A conforming method gives upper
/// bounds only; Crouzeix-Raviart elements give lower ones.
///
/// Theorem. Take the norm ||v||^2 = g |grad v|^2 + z |v|^2, with g and z each 0 or 1, a number t, and a
/// conforming mesh of simplices K with diameters h_K. On each K, let a constant matrix A_K lie below A and
/// have eigenvalues of at least k_K, and set
///   P_K = (k_K - g t) / (kappa h_K)^2,      Q_K = inf sigma - z t.
/// On each natural face F, let beta >= beta_F >= 0. Suppose that P_K > 0 and P_K + Q_K > 0, and that
///   sum over K of  int_K (A_K - g t I) grad v . grad v + P_K Q_K / (P_K + Q_K) v^2
///     + sum over F of  beta_F area(F) (mean of v on F)^2
/// is positive definite on the Crouzeix-Raviart functions with mean zero on each Dirichlet face. Then
/// a(v, v) >= t ||v||^2 on V. kappa depends on the dimension alone.

#include "proof/scalar_model.h"

namespace pinncheck::proof {

/// g and z: which of |grad v|^2 and |v|^2 the squared norm sums.
struct NormParts {
  bool gradient = true;
  bool value = true;
};

/// Collective. A t for which the theorem holds, near the largest; it may be negative. The search runs down
/// from `ceiling`, which should be an upper bound on the coercivity constant; any value is sound. Throws
/// Unproven if the problem is not linear and scalar, or no t is found.
double prove_coercivity(const forms::Formulation& formulation, NormParts norm, double ceiling);

/// A positive t for the L2 norm and the form of `model`, on a coarser mesh, and up to 20% below the largest.
/// Throws Unproven if there is none.
double prove_least_eigenvalue(const forms::Formulation& formulation, const ScalarModel& model);

/// kappa in 1, 2 and 3 dimensions: if a function has mean zero on each face of a simplex with the diameter h,
/// then |v| <= kappa h |grad v| there.
///
/// 1D: v vanishes at both ends, so kappa = 1 / pi = 0.3183099 by Wirtinger's inequality.
///
/// Any d: let m be the mean of v on K. As K is convex, |v - m| <= h / pi |grad v| (Payne and Weinberger). The
/// divergence theorem for (x - x_i) v, with x_i a vertex, shows that the mean of v on the face opposite x_i
/// is m + mean((x - x_i) . grad v) / d. These vanish; so does their average, in which the centroid x_c takes
/// the place of x_i. The mean of |x - x_c|^2 is the sum of the d (d + 1) / 2 squared edges over
/// (d + 1)^2 (d + 2). So by Cauchy and Schwarz, volume(K) m^2 <= h^2 |grad v|^2 / (2 d (d + 1) (d + 2)), and
///   kappa^2 <= 1 / pi^2 + 1 / (2 d (d + 1) (d + 2)).
/// In 3D that gives 0.3312. The larger 0.3804 is that of X. Liu, A framework of verified eigenvalue bounds
/// for self-adjoint differential operators, Appl. Math. Comput. 267 (2015).
///
/// 2D: that gives 0.3495, and Liu's 0.1893 needs a computation, which tests/certify_test.cpp carries out with
/// intervals. Let C(K) be the best constant in |v| <= C |grad v| on a triangle K.
///  - Stretching K along an axis does not lower C: it lowers one derivative and keeps the other. So stretch K
///    across its longest edge until a second edge is as long. That leaves the isosceles triangles with two
///    edges of length 1, and a base 2 b <= 1. All with b0 <= b <= b1 stretch to that with the base 2 b1 and
///    the height sqrt(1 - b0^2). So finitely many triangles are enough.
///  - Cut K into n^2 similar triangles, and let C_n be the best constant for Crouzeix-Raviart functions on
///    them. Splitting v as in the proof of the theorem gives C^2 <= C_n^2 + (C / n)^2, so that
///    C^2 <= C_n^2 n^2 / (n^2 - 1). A bound on C_n is the definiteness of one matrix.
constexpr std::array<double, 3> interpolation_constants{0.31831, 0.1893, 0.3804};

} // namespace pinncheck::proof
