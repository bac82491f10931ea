#pragma once

#include "enclosure/branch_and_bound.h"
#include "enclosure/unproven.h"
#include "forms/formulation.h"
#include "problem/ansatz.h"
#include "proof/residual_bounds.h"
#include "proof/scalar_model.h"

namespace pinncheck::proof {

/// Bounds on the largest value of the w with L w = r - div F that vanishes on the boundary, from comparing
/// with the ball of the same volume (Talenti's symmetrisation).
struct BallConstants {
  int dim = 1;
  Interval radius;
  double diffusion = 0;
  /// Without F: sup|w| <= min(from_l2 |r|_L2, from_supremum sup|r|).
  double from_l2 = 0;
  double from_supremum = 0;
  std::vector<enclosure::Hypothesis> hypotheses = {};

  /// What an F with this supremum and this L2 norm adds.
  [[nodiscard]] double from_flux(double supremum, double l2) const;
};

/// Throws Unproven if a hypothesis fails.
BallConstants ball_constants(const forms::Formulation& formulation, const ScalarModel& model);

/// What multiplies the solution's value in the equation, worked out. Throws Unproven unless it is nowhere
/// negative, which the maximum principle needs.
Expr nonnegative_reaction(const forms::Formulation& formulation, const ScalarModel& model);

/// Throws Unproven unless the residual inside the cells is the whole residual: no flux may jump.
enclosure::Hypothesis check_no_interface(const forms::Formulation& formulation,
                                         const problem::Ansatz& ansatz);

} // namespace pinncheck::proof
