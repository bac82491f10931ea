#pragma once

// The maxima over the domain of functions of an operator's coefficients, which may have either sign.

#include "constants/range.h"
#include "mesh/mapped_points.h"

#include <functional>

namespace pinncheck::constants {

/// A row for each function. One that has no value at a point is minus infinity there.
using CoefficientRows = std::function<Table(const mesh::MappedPoints&)>;

/// Collective. Each uncertainty is that of the search. Unless they `vary` with the position or the state, the
/// functions are taken at one point for each combination of regions.
std::vector<Estimate> maxima_over_domain(const mesh::CoarseMesh& coarse_mesh,
                                         const std::vector<mesh::Subcell>& active_cells,
                                         const CoefficientRows& rows, int n_rows, bool vary);

/// The subtraction keeps a zero from turning into -0, which would be printed so.
inline Estimate negated(const Estimate& a) {
  return {0 - a.value, a.uncertainty};
}

} // namespace pinncheck::constants
