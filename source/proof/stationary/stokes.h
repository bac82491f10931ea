#pragma once

/// Repin's majorant for Stokes flow, and for linear flows with further terms of lower order.
///
/// The velocity u is given on the whole boundary. With the form a of system_constants.h and a constant kappa,
/// it solves
///   a(u, z) - kappa int p div z = (data)(z),      div u = (data).
///
/// Theorem. Let w take the Dirichlet values, let q be any pressure, and let F and rho be their residuals with
/// some fluxes (symbols.h). Let d be div w less its data, C_P the constant of Poincare, gamma that of the
/// continuity of a, and beta that of inf_sup.h. With M = |F| + C_P |rho|,
///   |grad(u - w)| <= E = M / alpha + (1 + gamma / alpha) |d| / beta,
///   |p - q - mean| <= (gamma E + M) / (|kappa| beta).

#include "proof/stationary/majorant.h"

namespace pinncheck::proof {

/// Throws Unproven unless the problem has this form.
Majorant stokes_majorant(const forms::Formulation& formulation, const DivergenceSystem& system);

} // namespace pinncheck::proof
