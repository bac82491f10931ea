#pragma once

#include "forms/formulation.h"

namespace pinncheck::measure {

/// Collective. For each leaf: whether a coefficient or a datum takes values on it far beyond those at its
/// quadrature points. Interval arithmetic leads the search, so a narrow source is found wherever it lies.
/// Leaves that `skip` marks are taken to have none.
std::vector<bool> hides_features(const forms::Formulation& formulation,
                                 const std::vector<mesh::Subcell>& active_cells,
                                 const std::vector<bool>& skip);

} // namespace pinncheck::measure
