#pragma once

/// The functional majorant of Prager and Synge, and of Repin, for the problem of scalar_model.h.
///
/// Theorem. Let w in H1 take the Dirichlet values, let y lie in H(div), and let F, rho and rho_N be their
/// residuals (symbols.h). With the norm and the constants of energy_constants.h, or with those of
/// spectral_gap.h,
///   |||u - w||| <= E = (|A^(-1/2) F| + C_F |rho| + C_T |rho_N|) / theta.
/// Hence |u - w| <= C_F E and |grad(u - w)| <= E / sqrt(k). sup|u - w| obeys the bound of symmetrisation.h
/// with these residuals, and in 1D is at most E times the embedding constant.
///
/// If the problem fixes u only up to a constant, all this holds for u - w less its mean. The data are then
/// taken with the uniform source that makes them compatible.

#include "proof/inequalities/energy_constants.h"
#include "proof/inequalities/symmetrisation.h"
#include "proof/stationary/majorant.h"

namespace pinncheck::proof {

/// The majorant without its `conclude`. The constants only steer.
Majorant scalar_terms(const forms::Formulation& formulation, const DivergenceSystem& system,
                      const ScalarModel& model, const EnergyConstants& constants);

/// The theorem, given the sizes of those terms. It also gives the key of the energy norm.
SurrogateErrors scalar_errors(const Field& field, const Sizes& sizes, const EnergyConstants& constants,
                              const Expected<Symmetrisation>& comparison);

/// Collective. For a model whose c0 holds for all u. Throws Unproven unless it is coercive, or is linear and
/// has a spectral gap.
Majorant scalar_majorant(const forms::Formulation& formulation, const DivergenceSystem& system,
                         const ScalarModel& model);

/// Why an operator that is not coercive has no `energy_error`.
constexpr auto no_energy_norm =
    "the operator is not proven to be coercive for all values, and so has no energy norm";

} // namespace pinncheck::proof
