#pragma once

/// Burgers' equation u_t + (kappa u + b) u_x = nu u_xx + f, with constants kappa, b and nu > 0. It is posed
/// on an interval of length l, with values at both ends or periodic. At a front, the rate of parabolic.h
/// would be far too large. But the L1 norm does not grow.
///
/// Theorem. Let F = y - nu w_x and rho = f + y_x - w_t - (kappa w + b) w_x. For any eps > 0, the L1 norm of e
/// is at most
///   M = (that at the start, and those of all jumps) + int int |rho|
///       + eps (l + int int |kappa w_x|) / 2 + int |F|^2 dt / (4 nu eps),
/// where these integrals run over all times up to the end of the step. Within the step, let X0 be |e| at its
/// start, and mu = max(0, sup(-kappa w_x)) / 2. Then
///   |e| <= X = sqrt(max(X0, B)^2 + int |F|^2 dt / nu) + int |rho| dt,
///   B = M sqrt(sqrt(2 mu / nu) + 1 / l),
///   nu int |e_x|^2 dt <= X0^2 + 2 mu h X^2 + int |F|^2 dt / nu + 2 X int |rho| dt.

#include "proof/time/time_majorant.h"

namespace pinncheck::proof {

/// `system` has a positive mass. Throws Unproven unless the problem has this form.
TimeMajorant burgers_majorant(const forms::Formulation& formulation, DivergenceSystem system);

} // namespace pinncheck::proof
