#pragma once

// The components that have no element, worked out from the solution for the others.

#include "fem/piecewise.h"
#include "forms/formulation.h"

namespace pinncheck::fem {

/// Collective. On each cell, an eliminated component becomes the interpolant of its formula at Gauss points.
void complete_eliminated(const forms::Formulation& formulation, PiecewisePolynomial& fields);

/// Raises the amplitude of each eliminated component to what its formula makes of the others', if they vary
/// over the whole domain. So a stress that vanishes is measured against the strains.
void raise_eliminated_amplitudes(const forms::Formulation& formulation, std::vector<double>& amplitudes);

} // namespace pinncheck::fem
