#pragma once

#include "fem/piecewise.h"
#include "proof/common/divergence_system.h"

namespace pinncheck::proof {

/// Continuous functions near some expressions in a finite element solution, which may jump between cells.
/// There is one for each function of `system`, and it interpolates that function's Dirichlet values. No bound
/// rests on any of this.
fem::PiecewisePolynomial continuous_interpolant(const DivergenceSystem& system,
                                                const fem::PiecewisePolynomial& solution,
                                                const Exprs& expressions);

} // namespace pinncheck::proof
