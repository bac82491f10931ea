#pragma once

#include "fem/solution.h"

#include "support/errors.h"

namespace pinncheck {

/// Says that the problem has no unique solution, with the likely causes for one of its kind.
ComputationError singular_problem(const Problem& problem);

/// Collective. Throws if the data of a floating component do not balance, so that no solution exists.
/// `levels` are by rising degree.
void check_balance(const Problem& problem, const std::vector<Solution>& levels);

} // namespace pinncheck
