#pragma once

/// From a loss to the largest error: the theorems of proof/, with the L2 norm of the equation's residual
/// taken from its mean square. If that is known only with some probability, so is the bound.

#include "enclosure/branch_and_bound.h"
#include "forms/formulation.h"
#include "proof/stationary/maximum_principle.h"

namespace pinncheck::loss_analysis {

/// A bound on the largest error, as the sum of what the boundary and the interior add.
using UniformBound = proof::ResidualBound;

/// Collective. The bound holds if the equation's residual is at most `supremum`, and its mean square over the
/// domain at most `mean_square`. The residuals on the boundary are enclosed here, since a mean cannot bound
/// their effect on the largest error. Throws Unproven if a hypothesis fails.
UniformBound uniform_bound(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                           double supremum, double mean_square, const enclosure::Stopping& stopping);

} // namespace pinncheck::loss_analysis
