#pragma once

#include "proof/uniform_bound.h"

namespace pinncheck::proof {

/// The maximum principle with natural conditions:
/// sup|error| <= sup|value misfit| + max(from_residual sup|r|, from_flux sup|flux misfit|).
struct Barrier {
  double from_residual = 0;
  double from_flux = 0;
  std::vector<enclosure::Hypothesis> hypotheses = {};
};

/// Collective. Fits a polynomial to which the operator and the natural conditions give about 1, and proves
/// that they give something positive. Throws Unproven if a hypothesis fails or no polynomial is found.
Barrier find_barrier(const forms::Formulation& formulation, const ScalarModel& model,
                     const enclosure::Stopping& stopping);

} // namespace pinncheck::proof
