#pragma once

#include "fem/solution.h"
#include "support/errors.h"

namespace pinncheck::reference {

/// Says that the problem has no unique solution, with the likely causes for one of its kind.
ComputationError singular_problem(const forms::Formulation& formulation);

/// Collective. Throws if the data of a floating component do not balance, so that no solution exists.
/// `levels` are by rising degree.
void check_balance(const forms::Formulation& formulation, const std::vector<fem::Solution>& levels);

} // namespace pinncheck::reference
