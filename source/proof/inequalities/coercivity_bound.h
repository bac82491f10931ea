#pragma once

/// Searches for the best t that the theorem of crouzeix_raviart.h allows.

#include "proof/inequalities/crouzeix_raviart.h"

namespace pinncheck::proof {

/// Collective. A t with a(v, v) >= t ||v||^2 on V, near the largest; it may be negative. The search runs down
/// from `ceiling`, which should be an upper bound on the coercivity constant; any value is sound. Throws
/// Unproven if the problem is not linear and scalar, or no t is found.
double prove_coercivity(const forms::Formulation& formulation, NormParts norm, double ceiling);

/// A positive t for the L2 norm, on a coarser mesh, and up to 20% below the largest. At most `n_skipped`
/// eigenvalues lie below it. Throws Unproven if there is none.
double prove_least_eigenvalue(const QuadraticForm& form, int n_skipped = 0);

/// About how many simplices such a search can afford.
int affordable_simplices(int dim);

} // namespace pinncheck::proof
