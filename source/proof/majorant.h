#pragma once

/// The functional majorant of Prager and Synge, and of Repin: a bound on the error of a reconstruction.
///
/// Theorem. For the problem of scalar_model.h, let w in H1 take the Dirichlet values, let y lie in H(div),
/// and set
///   F = y - flux(w),      rho = div y - source(w),      rho_N = g_N(w) - y . n.
/// Then, with the energy norm and the constants of energy_constants.h,
///   |||u - w||| <= (|A^(-1/2) F| + C_F |rho| + C_T |rho_N|) / theta.

#include "proof/energy_constants.h"
#include "proof/reconstruction.h"

namespace pinncheck::proof {

/// Upper bounds on the terms of the majorant, over some cells.
struct MajorantTerms {
  /// The integrals of A^(-1) F . F, of F . F, of rho^2, and over the natural faces of rho_N^2.
  double weighted_flux = 0;
  double flux = 0;
  double source = 0;
  double natural = 0;
  /// sup|F|. Only the bound of symmetrisation.h needs this and `flux`.
  double max_flux = 0;

  /// Takes in the terms of further cells, rounding up.
  void add(const MajorantTerms& other);

  /// The right side of the theorem. It bounds the error if the terms are those of the whole domain.
  [[nodiscard]] double energy_bound(const EnergyConstants& constants) const;
};

/// Collective. The terms on each active cell of `reconstruction`, on every rank. No work is spent on making
/// their `energy_bound` much smaller than `goal`.
std::vector<MajorantTerms> majorant_terms(const forms::Formulation& formulation, const ScalarModel& model,
                                          const EnergyConstants& constants,
                                          const Reconstruction& reconstruction, double goal);

} // namespace pinncheck::proof
