#pragma once

/// Linear transport with a reaction: u_t + b . grad u + s(x, t, u) = 0, with u = g where the flow enters.
///
/// Theorem. Let b be continuous, periodic where the mesh is, and have a bounded divergence. Let ds/du >= c0,
/// and let R be the residual of a continuous w. With mu = max(0, sup(div b / 2 - c0)), all through a step,
///   |e| <= exp(mu h) (sqrt((|e| at its start)^2 + int int_inflow |b . n| (g - w)^2 dt) + int |R| dt).
/// With mu' = max(0, sup(-c0)),
///   sup|e| <= exp(mu' h) (max(sup|e| at its start, sup_inflow |g - w|) + h sup|R|).
///
/// Proof. Testing with e gives d/dt |e|^2 <= 2 mu |e|^2 + 2 |R| |e| - int b . n e^2, the last over the
/// boundary. The outflow only takes away. Testing with |e|^(p-2) e in the same way, and letting p grow, gives
/// the second claim. That closes a tube for a nonlinear s (tube.h).

#include "proof/time/time_majorant.h"

namespace pinncheck::proof {

/// Collective. For one equation of first order, which has passed `check_divergence_form`. Throws Unproven
/// unless the problem has this form.
TimeMajorant transport_majorant(const forms::Formulation& formulation);

} // namespace pinncheck::proof
