#pragma once

#include "proof/energy_constants.h"
#include "proof/reconstruction.h"

namespace pinncheck::proof {

/// Upper bounds on how far a surrogate is from solving the problem, with F = y - flux(w).
struct MajorantTerms {
  /// Integrals of the squares of F over the root of the diffusion, of F, of div y - source(w), and over the
  /// natural faces of the given flux less dot(y, n).
  double weighted_flux = 0;
  double flux = 0;
  double source = 0;
  double natural = 0;
  double largest_flux = 0;

  void add(const MajorantTerms& other);

  /// Integration by parts bounds the surrogate's error in the energy norm by this (Prager and Synge, Repin).
  [[nodiscard]] double energy_bound(const EnergyConstants& constants) const;
};

/// Collective. One for each of the surrogate's leaves. An `energy_bound` of `goal` is good enough.
std::vector<MajorantTerms> majorant_terms(const forms::Formulation& formulation, const ScalarModel& model,
                                          const EnergyConstants& constants,
                                          const Reconstruction& reconstruction, double goal);

/// Collective. The energy norm of the network less the surrogate. The network may be off by `jumps`.
enclosure::Enclosure energy_distance(const forms::Formulation& formulation, const ScalarModel& model,
                                     const Reconstruction& reconstruction, const problem::Ansatz& ansatz,
                                     const W1InfinityBound& jumps, const enclosure::Stopping& stopping);

} // namespace pinncheck::proof
