#pragma once

// What the user must know to read the errors of a network. Each function returns whole sentences, often none.

#include "reference/hp_loop.h"

#include <pinncheck/verification.h>

namespace pinncheck::reference {

/// On components that are fixed only up to a constant.
std::vector<std::string> null_space_warnings(const forms::Formulation& formulation);

/// On the figures that are missing.
std::vector<std::string> absence_warnings(const std::vector<FieldErrors>& errors);

/// On figures that are less certain than promised. `shortfall` is why the reference is not finer, if it
/// should be.
std::vector<std::string> uncertainty_warnings(const std::vector<FieldErrors>& errors,
                                              const std::optional<std::string>& shortfall);

/// On kinks within cells, which the residual does not see.
std::vector<std::string> kink_warnings(const problem::Problem& problem, const measure::Regularity& regularity,
                                       const problem::Ansatz& ansatz);

/// Collective. A network that is far from the reference may be near another solution of a nonlinear problem.
/// If `may_solve`, Newton's method is started from it to find out. `error` is that of the first field in L2.
std::vector<std::string> other_solution_warnings(const forms::Formulation& formulation,
                                                 const ComputedSolution& computed,
                                                 const problem::Ansatz& ansatz, const NormError& error,
                                                 bool may_solve);

/// If the solution is zero and the network is not: the hint that an eigenfunction may have been meant.
std::vector<std::string> trivial_solution_warnings(const std::vector<FieldErrors>& errors);

} // namespace pinncheck::reference
