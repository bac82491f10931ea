#pragma once

// Whether the velocities on the walls of forms/walls.h are those of any stream function.

#include "fem/piecewise.h"
#include "forms/formulation.h"

namespace pinncheck::fem {

/// The integrals over the walls of one component.
struct WallBalance {
  /// The size of the misfit of the derivative along them, face by face. That is the net inflow, or by how
  /// much the inflow misses the difference of the values at a wall's ends.
  double defect = 0;
  /// The size of the gradient.
  double speed = 0;
  /// About how far the penalty gives way: the part of `defect` that cancels along the walls. An imbalance has
  /// one sign.
  double give = 0;
};

/// Collective.
WallBalance wall_balance(const forms::Formulation& formulation, const PiecewisePolynomial& fields,
                         int component, double time = 0);

/// What such a defect means, as a clause.
std::string describe_imbalance(const forms::Formulation& formulation, int component, double defect);

} // namespace pinncheck::fem
