#pragma once

/// Talenti's symmetrisation: bounds on the supremum of a solution, by comparison with a ball.
///
/// Let v be the difference of two functions in the problem of scalar_model.h, whose residuals, tested with
/// any z in V, differ by
///   int F . grad z + r z + int_N r_N z.
///
/// Theorem. Let p and q be continuous, and let k > 0 be a lower bound on the eigenvalues of A. Take numbers
/// C, B >= 0 such that, both for b = p and for b = q,
///   c0 - div b >= -C in the domain,      b . n - dg_N/du >= -B on the natural faces,
/// and B bounds the mismatch of b . n between periodic faces. Let c0' and c1' be the factors of trace.h for
/// the open faces. Take a level l that is at least |v| on the Dirichlet faces, and a radius R < d / c0', such
/// that the set where |v| > l is no larger than a ball of that radius. Then for each s in (0, R],
///   k (sup|v| - l) <= kappa^2 K (|r| + C |v|) + kappa (s sup|F| + sqrt(G(s)) |F|)
///                     + kappa (kappa - 1) R (sup|r_N| + B sup|v|),
/// where kappa = (1 + c1') / (1 - c0' R / d), and
///                 d = 1          d = 2                   d = 3
///   K^2           R^3 / 6        R^2 / (8 pi)            R / (12 pi)
///   G(s)          (R - s) / 2    log(R / s) / (2 pi)     (1 / s - 1 / R) / (4 pi)
/// If C = 0, then R^2 sup|r| / (2 d) may take the place of K |r|.
///
/// With values on the whole boundary, kappa = 1, and R may be the radius of a ball with the domain's volume.
/// For any R, the level |v| / sqrt(volume of the ball) will do, by Chebyshev's inequality.

#include "proof/common/scalar_model.h"
#include "proof/common/theorem.h"
#include "proof/inequalities/trace.h"

namespace pinncheck::proof {

/// What the lower-order terms and the open faces contribute to a bound on a supremum.
struct LowerOrderTerms {
  /// C and B. They may be infinite.
  double in_cells = 0;
  double on_faces = 0;
  /// c0' and c1'.
  TraceFactors trace = {};
};

/// `trace` must be the `factors_of_open_faces` of the model. Throws Unproven if p or q may jump.
LowerOrderTerms lower_order_terms(const ScalarModel& model, const TraceFactors& trace);

/// For one radius: sup|v| <= of_level l + of_source (|r| + C |v|) + of_natural sup|r_N| + `of_flux`.
struct SupremumFactors {
  int dim = 1;
  double radius = 0;
  /// The factor of |v| in the level by Chebyshev's inequality, or 0 if the ball is as large as the domain.
  double level_from_l2 = 0;
  double of_level = 1;
  double of_source = 0;
  double of_natural = 0;
  /// What takes the place of `of_source` for sup|r|.
  double of_largest_source = 0;
  /// That of s sup|F| + sqrt(G(s)) |F|.
  double of_flux_terms = 0;

  /// The term in F, for a good s, given upper bounds on sup|F| and |F|.
  [[nodiscard]] double of_flux(double supremum, double l2) const;
};

struct Symmetrisation {
  LowerOrderTerms lower_order = {};
  /// For radii that fall from that of the domain. There is at least one.
  std::vector<SupremumFactors> by_radius = {};
  std::vector<enclosure::Hypothesis> hypotheses = {};
};

/// Throws Unproven if a hypothesis fails.
Symmetrisation symmetrisation(const ScalarModel& model);

} // namespace pinncheck::proof
