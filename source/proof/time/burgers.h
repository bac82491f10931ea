#pragma once

/// Burgers' equation u_t + (kappa u + b) u_x = nu u_xx + f, with constants kappa, b and nu > 0, on an
/// interval of length l with values at both ends or periodic. At a front, the rate of parabolic.h would be
/// far too large. But the L1 norm does not grow.
///
/// Theorem. Let F = y - nu w_x and rho = f + y_x - w_t - (kappa w + b) w_x. For any eps > 0, up to the end of
/// a step,
///   int |e| dx <= M = (int |e| dx at the start, and all jumps so far) + int int |rho|
///                     + eps (l + int int |kappa w_x|) / 2 + int |F|^2 dt / (4 nu eps),
/// where these integrals run over all times so far. With mu = max(0, sup(-kappa w_x)) / 2 in the step,
///   |e| <= X = sqrt(max(|e| at its start, B)^2 + int |F|^2 dt / nu) + int |rho| dt,      B = M sqrt(sqrt(2
///   mu / nu) + 1 / l), nu int |e_x|^2 dt <= (|e| at its start)^2 + 2 mu h X^2 + int |F|^2 dt / nu + 2 X int
///   |rho| dt.

#include "proof/time/time_majorant.h"

namespace pinncheck::proof {

/// `system` has a positive mass. Throws Unproven unless the problem has this form.
TimeMajorant burgers_majorant(const forms::Formulation& formulation, DivergenceSystem system);

} // namespace pinncheck::proof
