#pragma once

#include "constants/convergence.h"
#include "constants/energy_norm.h"
#include "fem/piecewise.h"

namespace pinncheck::constants {

/// What functions that oscillate ever faster about one point tell of an operator: the range of their
/// Rayleigh quotients. No mesh attains it, and eigenvalues cluster there.
struct SymbolRange {
  /// alpha is at most this. Infinite if the norm is too weak to see it. The error is that of the search.
  Estimated least = {HUGE_VAL, 0};
  /// Inf-sup is at most this.
  Estimated nearest_zero = {HUGE_VAL, 0};
  /// Continuity is at least this. Infinite if a coefficient is unbounded.
  Estimated most = {};
  /// The least second-order coefficient, whatever the norm.
  double least_stiffness = 0;
  /// The least size of an edge field's coefficient of order zero. Zero if it changes sign.
  double least_reaction = 0;
};

/// Collective. By sampling points of `leaves` and directions. A nonlinear problem is linearised at `state`.
SymbolRange symbol_range(const forms::Formulation& formulation, EnergyNorm norm,
                         const std::vector<mesh::Subcell>& active_cells, const fem::FieldFunction& state);

} // namespace pinncheck::constants
