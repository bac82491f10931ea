#pragma once

/// Bounds the largest error of a network by the sizes of its residuals alone, with no finite element
/// solution.
///
/// Theorem. In the problem of scalar_model.h, let U have a continuous gradient, and let flux(U) not jump. Let
/// r be the residual of the equation, m = U - g_D on the Dirichlet faces, and r_N = flux(U) . n - g_N(U) on
/// the natural faces. Then, under the hypotheses of symmetrisation.h or those of barrier.h,
///   sup|e| <= sup|m| + min(K2 |r|, Kinf sup|r|)      or      sup|e| <= sup|m| + max(Kr sup|r|, Kn sup|r_N|).
///
/// Proof. As flux(U) does not jump, integrating by parts leaves no term on any interface. So e is a weak
/// solution of L e = r, B e = r_N and e = m, and either theorem applies to it.

#include "proof/barrier.h"
#include "proof/symmetrisation.h"

#include <variant>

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

  [[nodiscard]] double value() const { return rounded_up(from_boundary + from_interior); }
};

/// The constants of either form. The first needs no sup|r_N|, and the second no |r|.
using MaximumPrinciple = std::variant<BallConstants, Barrier>;

/// Checks the hypotheses on U and its flux, and that the residual as written is r up to its sign. Throws
/// Unproven if one fails.
enclosure::Hypothesis check_no_interface(const forms::Formulation& formulation,
                                         const problem::Ansatz& ansatz);

/// Collective. The first form that holds. Throws Unproven if neither does.
MaximumPrinciple prove_maximum_principle(const forms::Formulation& formulation, const ScalarModel& model,
                                         const enclosure::Stopping& stopping);

/// The bound, for a network that has passed `check_no_interface`.
ResidualBound bound_by_residuals(const MaximumPrinciple& principle, const ResidualSizes& sizes);

} // namespace pinncheck::proof
