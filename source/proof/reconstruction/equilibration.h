#pragma once

/// Turns the flux of a finite element solution into a Raviart-Thomas function that nearly balances the
/// source. That makes the majorant small. No bound rests on any number here: the majorant holds for any flux,
/// and the jumps that rounding leaves in this one are bounded in reconstruction.cpp. The bounds do need the
/// list of faces to be complete.

#include "proof/common/divergence_system.h"
#include "proof/common/faces.h"

namespace pinncheck::proof {

struct EquilibratedFlux {
  /// The flux y, pulled back by Piola's transformation: adjugate(Jacobian) y, with the Jacobian of the coarse
  /// cell. Each piece has one function for each equation and axis, and a degree 2 above that of the solution.
  fem::PiecewisePolynomial pulled_back;
  /// All interior faces. On each, `cell` has taken the normal flux of `neighbour`.
  std::vector<InteriorFace> faces;
};

/// `solution` holds the cells of all ranks, and with time the rates too. `eigenvalue`, about the smallest of
/// the operator, weighs an error in the flux against one in its divergence, as the majorant does. Throws a
/// ComputationError if the sparse solve fails.
EquilibratedFlux equilibrate(const DivergenceSystem& system, const fem::PiecewisePolynomial& solution,
                             double eigenvalue, std::optional<double> time = {});

} // namespace pinncheck::proof
