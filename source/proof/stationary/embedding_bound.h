#pragma once

/// Bounds the largest error on an interval by the sizes of the residuals, where no maximum principle holds.
/// The notation is that of scalar_model.h and maximum_principle.h, and ||v|| is the norm of H1.
///
/// Theorem. Let the problem be linear, on one interval of length l, with a(v, v) >= alpha ||v||^2 on V and
/// alpha > 0. Let U have a continuous gradient, and let flux(U) not jump. Then
///   sup|e| <= sup|m| + Ce (|r| + 2 Ce sup|r_N| + gamma Z) / alpha,
/// where Ce^2 = coth(l), Z = sup|m| sqrt(l + 4 / l), and
///   gamma = sup|A| + sup|p| + sup|q| + sup|c0| + Ce^2 (sum of |dg_N/du| over the natural ends).

#include "proof/stationary/maximum_principle.h"

namespace pinncheck::proof {

/// Whether the problem is linear, and its domain one interval.
bool is_linear_on_an_interval(const forms::Formulation& formulation);

/// Collective. The bound, for such a problem and a network that has passed `check_no_interface`. Throws
/// Unproven if no positive alpha is proven.
ResidualBound bound_by_embedding(const forms::Formulation& formulation, const ResidualSizes& sizes);

} // namespace pinncheck::proof
