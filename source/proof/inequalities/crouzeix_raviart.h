#pragma once

/// Lower bounds on the eigenvalues of a quadratic form. A conforming method gives upper bounds only;
/// Crouzeix-Raviart elements give lower ones.
///
/// Theorem. Take the norm ||v||^2 = g |grad v|^2 + z |v|^2, with g and z each 0 or 1, a number t, and a
/// form mesh (form_mesh.h) of simplices K with diameters h_K and weights omega. If g = 1, let its coordinates
/// be x. On each natural face F, let the integral of beta v^2 be at least b_F times the mean of v^2. On each
/// K, let A_K be a constant matrix below A, less
///   |b_F| (1 / pi^2 + 2 / (pi d)) h_K^2 / volume(K)  times I,  for each of its faces with b_F < 0.
/// Let that A_K have eigenvalues of at least k_K, and set
///   P_K = (k_K - g t) / (kappa h_K)^2,      Q_K = inf (sigma - z t omega).
/// Suppose that P_K > 0 and P_K + Q_K > 0, and that
///   sum over K of  int_K (A_K - g t I) grad v . grad v + P_K Q_K / (P_K + Q_K) v^2
///     + sum over F of  b_F (mean of v on F)^2
/// has at most j eigenvalues that are not positive, on the Crouzeix-Raviart functions with mean zero on each
/// Dirichlet face. Then a(v, v) >= t ||v||^2 on a subspace of V with a codimension of at most j. So at most j
/// eigenvalues lie below t; for j = 0 the form is coercive. kappa depends on the dimension alone.

#include "enclosure/definite.h"
#include "proof/inequalities/form_mesh.h"

namespace pinncheck::proof {

/// g and z: which of |grad v|^2 and |v|^2 the squared norm sums.
struct NormParts {
  bool gradient = true;
  bool value = true;
};

/// Checks the hypotheses of the theorem, for one form mesh and any t.
class CrouzeixRaviartTest {
public:
  /// With the factors L L^T, it finds no j but 0.
  CrouzeixRaviartTest(const FormMesh& mesh, NormParts norm, enclosure::DefinitenessTest::Factors factors);

  /// A j for which the theorem holds, if one is found.
  std::optional<int> count_below(double t);

  /// The least k_K.
  [[nodiscard]] double least_diffusion() const;

private:
  /// What does not depend on t, on one simplex.
  struct SimplexData {
    std::array<std::optional<int>, 4> dofs = {};
    Interval volume;
    Interval sigma;
    Interval weight;
    /// Lower triangles, row by row: the stiffness matrix of A_K with the natural faces' terms, and that of I.
    std::vector<Interval> stiffness = {};
    std::vector<Interval> laplacian = {};
    /// k_K, and a lower bound on 1 / (kappa h_K)^2.
    double min_diffusion = 0;
    double rest_eigenvalue = 0;
  };

  [[nodiscard]] SimplexData assemble(const FormSimplex& simplex) const;
  /// Calls `body(DoF i, DoF j, position in the lower triangle)` for the faces i >= j that both have a DoF.
  void for_each_entry(const SimplexData& cell, const std::function<void(int, int, int)>& body) const;

  int dim_;
  NormParts norm_;
  std::vector<SimplexData> cells_;
  std::unique_ptr<enclosure::DefinitenessTest> definiteness_;
};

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
