#pragma once

/// Scalar problems whose nonlinear term need not rise with the solution, such as Bratu's.
///
/// Theorem. In the problem of scalar_model.h, take a reconstruction w and a radius delta, and let s be
/// Lipschitz in u on the tube |u - w| <= delta. Suppose that the form is coercive with a c0 that lies below
/// ds/du on the tube, or that it has the gap of spectral_gap.h for all values that ds/du takes there. If the
/// bound on sup|u - w| of scalar_majorant.h is then at most delta, the problem has exactly one solution in
/// the tube, and all bounds of that theorem hold for it. Other solutions may lie elsewhere.

#include "proof/common/scalar_model.h"
#include "proof/stationary/majorant.h"

namespace pinncheck::proof {

/// For the result of `semilinear_model`.
Majorant semilinear_majorant(const forms::Formulation& formulation, const DivergenceSystem& system,
                             const ScalarModel& model);

} // namespace pinncheck::proof
