#pragma once

/// The piecewise polynomials that a reconstruction starts from. No bound rests on any number here.

#include "evolution/step.h"
#include "proof/reconstruction/equilibration.h"

namespace pinncheck::proof {

/// With time, the polynomials have one more variable, the last: the fraction of the step that has passed.
struct Draft {
  /// u_h, on the cells of all ranks.
  fem::PiecewisePolynomial functions;
  EquilibratedFlux flux;
  /// The whole step. It is for the caller to set.
  std::optional<enclosure::Subspan> during = {};
};

/// Collective. The functions with their equilibrated fluxes. `eigenvalue` is as for `equilibrate`. The result
/// has the same bits on every rank.
Draft draft_of(const DivergenceSystem& system, fem::PiecewisePolynomial functions, double eigenvalue);

/// Collective. The same for one step of time.
Draft draft_of(const DivergenceSystem& system, const evolution::Step& step, double eigenvalue);

/// Collective. A draft for another step, which stays as this one is at a fraction of its own step.
Draft frozen_at(Draft draft, double fraction);

} // namespace pinncheck::proof
