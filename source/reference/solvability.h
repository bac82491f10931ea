#pragma once

// Problems that have no solution, or no unique one.

#include "fem/solution.h"
#include <pinncheck/errors.h>

namespace pinncheck::reference {

/// Says that the problem has no unique solution, with the likely causes for one of its kind.
ComputationError singular_problem(const forms::Formulation& formulation);

/// Collective. A component that is fixed only up to a constant has a solution only if its sources balance the
/// flux through the boundary. Throws a ComputationError if they do not. `levels` are two or more solutions,
/// by rising degree.
void check_compatibility(const forms::Formulation& formulation, const std::vector<fem::Solution>& levels);

/// Collective. Throws a ComputationError if the flow through the walls of a stream function does not balance.
/// `levels` are as above.
void check_walls(const forms::Formulation& formulation, const std::vector<fem::Solution>& levels);

/// Collective. Throws a ComputationError if a pin carries a force, since the loads do not balance. `levels`
/// are as above.
void check_pins(const forms::Formulation& formulation, const std::vector<fem::Solution>& levels);

} // namespace pinncheck::reference
