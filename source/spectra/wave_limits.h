#pragma once

// What ever shorter plane waves make of a form and of a norm. It is constants/principal_symbol.h for any two.
//
// Let m_c be the order of component c in either. Take v_c = w_c k^-m_c phi(x) cos(k xi . x + m_c pi / 2). As
// k grows and the cut-off phi shrinks to a point, only the terms with m_c + m_d derivatives in all are left
// of those that couple c and d. So a(v, v) / |v|^2 tends to w . A(xi) w / w . N(xi) w, for two small
// matrices.

#include "constants/symbol_range.h"
#include "spectra/numerical_range.h"
#include "spectra/request.h"

namespace pinncheck::spectra {

/// The cell integrands of a form and of a norm's inner product, and where they are looked at.
struct WaveSetting {
  const forms::VariationalProblem& problem;
  Expr form;
  Expr norm;
  const std::vector<mesh::Subcell>& active_cells;
  fem::FieldFunction state = {};
};

/// For each component, the m of the space H^m that these cell integrands need.
std::vector<int> orders_of_components(int n_components, const Exprs& integrands);

/// Collective. Only `least`, `nearest_zero` and `largest` are set. The first is minus infinity if the form
/// has no lower bound. It samples points and directions, and does not see waves along the boundary.
constants::SymbolRange wave_range(const WaveSetting& setting);

/// Collective. For a sesquilinear form whose real part is given: what waves in single fields add to its
/// range.
RangeLimits wave_limits_of_range(const WaveSetting& setting);

} // namespace pinncheck::spectra
