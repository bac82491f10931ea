#pragma once

/// The majorant for a coercive linear system, such as that of elasticity.
///
/// Theorem. Let the functions w take the Dirichlet values, let each equation have a flux y in H(div), and let
/// F, rho and rho_N hold the residuals of all equations (symbols.h). With the constants of
/// system_constants.h, and e = u - w,
///   sqrt(a(e, e)) <= E = |F| / sqrt(alpha) + |rho| / sqrt(lambda) + C_T |rho_N|.
/// Hence |grad e| <= E / sqrt(alpha) and |e| <= E / sqrt(lambda). In 1D these two bound sup|e|.
///
/// Proof. As for one equation (scalar_majorant.cpp), a(e, e) = int F : grad e + rho . e + int_N rho_N . e.
/// Each term is at most its part of E times sqrt(a(e, e)). The stress y need not be symmetric, since alpha
/// takes in Korn's constant.

#include "proof/stationary/majorant.h"

namespace pinncheck::proof {

/// The terms F, rho and rho_N of all equations, in this order, without weights.
std::vector<Term> system_terms(const DivergenceSystem& system);

/// Throws Unproven unless the system is linear and coercive.
Majorant system_majorant(const forms::Formulation& formulation, const DivergenceSystem& system);

} // namespace pinncheck::proof
