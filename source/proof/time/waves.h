#pragma once

/// The wave equation m(x) u_tt - div(A grad u) + d u_t + q . grad u + s(x, t, u) = 0, where A is symmetric
/// and does not depend on the time, and no natural condition holds u.
///
/// Theorem. Let u start in H1, with the Dirichlet values, and periodic where the mesh is. Take w for u, v for
/// u_t and y for A grad u, with the exact Dirichlet values, their time derivatives and the natural values.
/// Let
///   N^2 = int m(x) (u_t - v)^2 + A^-1 (A grad u - y) . (A grad u - y).
/// Let m and k be lower bounds as in parabolic.h, and let |ds/du| <= L, |q| <= Q and d >= -D, with D >= 0.
/// Set
///   mu = D / m + Q / sqrt(m k) + sqrt(L / m),
///   r = |rho| / sqrt(m) + |A grad v - y_t| / sqrt(k) + Q |F| / (k sqrt(m)) + sqrt(L) |v - w_t|,
/// where rho has v for u_t. Then all through a step, Z = N + sqrt(L) |e| obeys
///   Z <= exp(mu h) (Z at its start + int r dt),
///   |e| <= |e| at its start + h max Z / sqrt(m) + int |v - w_t| dt,      |grad e| <= Z / sqrt(k) + |F| / k.
/// In 1D the last two bound sup|e|, which closes a tube for a nonlinear s (tube.h).
///
/// Typed initial values miss the Dirichlet values by rounding, as sin(pi x) does at x = 1. Up to 1e-9 of
/// their size counts as that. The bounds hold for all that meet the conditions, lie that near to the typed
/// ones, and are as near to them as w is, in L2 and in energy.

#include "proof/time/time_majorant.h"

namespace pinncheck::proof {

/// Collective. For one equation of second order in space and time. Throws Unproven unless the problem has
/// this form.
TimeMajorant wave_majorant(const forms::Formulation& formulation);

} // namespace pinncheck::proof
