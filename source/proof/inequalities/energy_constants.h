#pragma once

/// The energy norm of a scalar problem, and the constants that compare it with other norms.
///
/// With the notation of scalar_model.h, and x+ = max(x, 0), the energy norm is given by
///   |||v|||^2 = int A grad v . grad v + sigma+ v^2 + int_N beta+ v^2.
///
/// Theorem. Let k > 0 be a lower bound on the eigenvalues of A. Let a+ be the form a with beta+ for beta, and
/// suppose that a+(v, v) >= lambda |v|^2 on V, with lambda > 0. Let sigma >= -S and beta >= -B, with
/// S, B >= 0. Then for all v in V,
///   |v| <= C_F |||v|||,                 C_F = 1 / sqrt(lambda),
///   |v|_N <= C_T |||v|||,               C_T^2 = c0 C_F^2 + 2 c1 C_F / sqrt(k),
///   a(v, v) >= theta |||v|||^2,         theta = 1 / (1 + S / lambda) - B C_T^2,
/// where |v|_N is the L2 norm on the natural faces, and c0 and c1 are the factors of trace.h. In 1D,
/// sup|v| has a bound of the same form as |v|_N. Periodic faces count as natural in C_T. If that theta is not
/// positive, a test by crouzeix_raviart.h may give one. All this also holds for the functions of mean zero
/// alone, if lambda does.

#include "proof/common/scalar_model.h"

namespace pinncheck::proof {

/// Those of V that the constants are for.
enum class Functions { all, of_mean_zero };

struct EnergyConstants {
  /// k.
  double diffusion = 0;
  /// C_F and C_T.
  double friedrichs = 0;
  double trace = 0;
  /// theta. It is positive.
  double coercivity = 1;
  /// In 1D: sup|v| <= embedding |||v|||. Beyond 1D there is no such bound, and this is infinite.
  double embedding = HUGE_VAL;
  std::vector<enclosure::Hypothesis> hypotheses = {};
};

/// Throws Unproven unless k, lambda and theta are proven to be positive.
EnergyConstants energy_constants(const ScalarModel& model, Functions functions = Functions::all);

/// Those of any norm that is at least the root of int A grad v . grad v, given k and C_F. theta is left at 1.
EnergyConstants constants_from(const QuadraticForm& form, double diffusion, double friedrichs);

} // namespace pinncheck::proof
