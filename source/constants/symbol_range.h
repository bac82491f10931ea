#pragma once

// The range of the principal symbol (principal_symbol.h) over the domain, as bounds on the constants. No
// finite element space attains them, and the discrete eigenvalues cluster there.

#include "constants/energy_norm.h"
#include "constants/range.h"
#include "fem/piecewise.h"

namespace pinncheck::constants {

/// Each error is that of the search over the domain. In l2 only waves without a curl have a finite quotient,
/// so for most problems the three bounds are then infinite.
struct SymbolRange {
  /// alpha is at most this.
  Estimate least = {HUGE_VAL, 0};
  /// Inf-sup is at most this.
  Estimate nearest_zero = {HUGE_VAL, 0};
  /// Continuity is at least this. Infinite if a coefficient is unbounded.
  Estimate largest = {};
  /// The least eigenvalue of the second-order part, whatever the norm.
  double least_stiffness = 0;
  /// The least magnitude of an edge field's coefficient of order zero. Zero if that changes sign.
  double least_reaction = 0;
};

/// Collective. It samples points and directions, so it can miss a narrow extreme. It does not see waves that
/// run along the boundary. A nonlinear problem is linearised at `state`.
SymbolRange symbol_range(const forms::Formulation& formulation, Norm norm,
                         const std::vector<mesh::Subcell>& active_cells, const fem::FieldFunction& state);

} // namespace pinncheck::constants
