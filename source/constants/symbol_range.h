#pragma once

#include "constants/energy_norm.h"
#include "fem/piecewise.h"

namespace pinncheck {

/// What functions that oscillate ever faster about one point tell of an operator: the range of their
/// Rayleigh quotients. No mesh attains it, and eigenvalues cluster there.
struct SymbolRange {
  /// alpha is at most this, and so is inf-sup if it is positive. Infinite if the norm is too weak to see it.
  double least = HUGE_VAL;
  /// Continuity is at least this.
  double most = 0;
  /// The size of the second-order coefficients, in the units of alpha.
  double scale = 0;
};

/// Collective. By sampling points of `leaves` and directions. A nonlinear problem is linearised at `state`.
SymbolRange symbol_range(const Problem& problem, EnergyNorm norm, const std::vector<Patch>& leaves,
                         const FieldFunction& state);

} // namespace pinncheck
