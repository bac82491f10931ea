#pragma once

/// The maximum principle with natural conditions, by comparison with a barrier function.
///
/// The difference v of two functions in the problem of scalar_model.h meets the linear operator
///   L v = -div(A grad v) + b . grad v + c v,       b = q - p,      c = c0 - div p,
/// in which a nonlinear term only makes c larger. B v = (A grad v) . n + (p . n - dg_N/du) v is that of the
/// natural conditions.
///
/// Theorem. Let A be positive definite and Lipschitz, b bounded, and let c and the coefficient of v in B be
/// nowhere negative. Let a smooth psi satisfy
///   0 <= psi <= T,       L psi >= l > 0 in the domain,       B psi >= l_N > 0 on the natural faces.
/// If L v = r, B v = r_N, and |v| <= M on the Dirichlet faces, then
///   sup|v| <= M + max(T / l sup|r|, T / l_N sup|r_N|).

#include "proof/common/scalar_model.h"
#include "proof/common/theorem.h"

namespace pinncheck::proof {

struct Barrier {
  /// T / l and T / l_N.
  double from_residual = 0;
  double from_flux = 0;
  std::vector<enclosure::Hypothesis> hypotheses = {};
};

/// Collective. Fits a polynomial psi, and proves its inequalities. That A is Lipschitz is left to
/// `check_no_interface`. Throws Unproven if another hypothesis fails, or no polynomial is found.
Barrier find_barrier(const forms::Formulation& formulation, const ScalarModel& model,
                     const enclosure::Stopping& stopping);

} // namespace pinncheck::proof
