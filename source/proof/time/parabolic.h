#pragma once

/// Scalar parabolic problems: m(x) u_t plus the operator of scalar_model.h, whose coefficients may depend on
/// the time.
///
/// Theorem. Let m also stand for a positive lower bound on m(x), and k for one on the eigenvalues of A. Let
/// sigma >= -S and beta >= -B, with S, B >= 0, and let c0 and c1 be the factors of trace.h for the open
/// faces. For any tau > 0, set
///   a0 = c0 / m,      a1 = c1 / sqrt(m k),      mu = S / m + B a0 + 4 B^2 a1^2,
///   f = |F| / sqrt(k) + tau |rho_N|,      r = |rho| / sqrt(m) + sqrt(a0 + a1^2 / tau^2) |rho_N|.
/// Then Y^2 = int m(x) e^2 + (the integral of A grad e . grad e over all earlier times) obeys, all through a
/// step,
///   Y <= exp(mu h) (sqrt(Y0^2 + 2 int f^2 dt) + int r dt),
/// where Y0 is its value at the start.
///
/// If ds/du is bounded below only near w, the bound of parabolic_supremum.h closes a tube (tube.h).

#include "proof/time/time_majorant.h"

namespace pinncheck::proof {

/// Collective. `system` has a positive mass. Throws Unproven unless the problem has this form.
TimeMajorant parabolic_majorant(const forms::Formulation& formulation, const DivergenceSystem& system,
                                const Mass& mass);

} // namespace pinncheck::proof
