#pragma once

/// Bounds the largest error of a network by the sizes of its residuals alone, with no finite element
/// solution.
///
/// Theorem. In the problem of scalar_model.h, let U have a continuous gradient, and let flux(U) not jump. Let
/// r be the residual of the equation, m = U - g_D on the Dirichlet faces, and r_N = flux(U) . n - g_N(U) on
/// the natural faces. Let the mesh have no periodic parts. Then, under the hypotheses of barrier.h,
///   sup|e| <= sup|m| + max(Kr sup|r|, Kn sup|r_N|).
/// Under those of symmetrisation.h and of energy_constants.h, there are constants with
///   sup|e| <= Km sup|m| + K2 |r| + Kn sup|r_N|.
/// With values on the whole boundary and C = 0, the energy constants are not needed, Km = 1, and Kinf sup|r|
/// may take the place of K2 |r|.

#include "problem/ansatz.h"
#include "proof/common/scalar_model.h"
#include "proof/common/theorem.h"

namespace pinncheck::proof {

/// Upper bounds on the residuals. One that is not known stays infinite.
struct ResidualSizes {
  /// sup|r| and |r|.
  double supremum = HUGE_VAL;
  double l2 = HUGE_VAL;
  /// sup|m| and sup|r_N|.
  double dirichlet = HUGE_VAL;
  double natural = HUGE_VAL;
};

/// A bound on sup|e|, as the sum of what the boundary and the interior add.
struct ResidualBound {
  double from_boundary = 0;
  double from_interior = 0;
  /// For the report: the bound's formula, and its constants by name.
  std::string formula = {};
  std::vector<std::pair<std::string, double>> constants = {};
  std::vector<enclosure::Hypothesis> hypotheses = {};

  [[nodiscard]] double value() const { return rounded_up(from_boundary + from_interior); }
};

/// Checks the hypotheses on U and its flux, and that the residual as written is r up to its sign. Throws
/// Unproven if one fails.
enclosure::Hypothesis check_no_interface(const forms::Formulation& formulation,
                                         const problem::Ansatz& ansatz);

/// Collective. The least of the bounds that hold, for a network that has passed `check_no_interface`. Throws
/// Unproven if none does.
ResidualBound bound_by_residuals(const forms::Formulation& formulation, const ScalarModel& model,
                                 const ResidualSizes& sizes, const enclosure::Stopping& stopping);

} // namespace pinncheck::proof
