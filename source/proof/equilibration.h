#pragma once

#include "fem/piecewise.h"
#include "forms/formulation.h"

namespace pinncheck::proof {

/// A flux near that of a finite element solution, whose normal part is continuous and whose divergence is
/// nearly the source: a Raviart-Thomas function.
struct EquilibratedFlux {
  /// For each leaf: the flux pulled back to its box, which is adjugate(Jacobian) * flux.
  std::vector<Polynomial> pieces;
  /// For each leaf: at least the jump that rounding left in the normal part, on the sides that follow a
  /// neighbour's. Every side between leaves follows one, or is followed.
  std::vector<double> jumps;
  /// The largest jump of the solution itself at the points of those sides.
  double value_jump = 0;
};

/// For a scalar problem. `solution` holds the leaves of all ranks. `stiffness`, about the operator's least
/// eigenvalue, weighs an error in the flux against one in its divergence.
///
/// Each side takes the normal flux of the larger leaf. A constant on each side, from one sparse solve, then
/// balances every leaf, and terms that vanish on the sides match the rest of the source.
EquilibratedFlux equilibrate(const forms::Formulation& formulation, const fem::PiecewisePolynomial& solution,
                             double stiffness);

} // namespace pinncheck::proof
