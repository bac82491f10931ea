#pragma once

// A start for Newton's method on an initial-value problem that is typed on an interval.

#include "fem/discretization.h"

namespace pinncheck::fem {

/// Collective. Solves a collocated problem on a growing part of the interval, from the end that has all
/// conditions. Beyond that part, each component goes on as a polynomial. Nothing if the conditions stand at
/// several points, or if the solution cannot be followed to the other end.
std::optional<DofVector> marched_start(const forms::Formulation& formulation,
                                       const Discretization& discretization, const DofVector& first_guess);

} // namespace pinncheck::fem
