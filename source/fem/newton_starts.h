#pragma once

// Where Newton's method starts if it fails from zero, and what may be wrong if it fails from everywhere.

#include "fem/discretization.h"

namespace pinncheck::fem {

/// Collective. A start of the size that the conditions suggest, for a temperature in kelvin or a coefficient
/// that degenerates at zero. A component with Dirichlet values gets about their harmonic extension, or a bump
/// of height near 1 if they vanish. Any other gets the constant for which its sources and fluxes balance, or
/// else 1.
DofVector start_from_conditions(const forms::Formulation& formulation, const Discretization& discretization);

/// A sentence on why Newton's method may have got no further than this part of the data.
std::string likely_cause_of_failure(const forms::Formulation& formulation, double load_factor);

} // namespace pinncheck::fem
