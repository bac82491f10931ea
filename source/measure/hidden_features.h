#pragma once

#include "forms/formulation.h"

/// Finds features of the data, such as a narrow source, that fall between the quadrature points of a cell. A
/// finite element solution does not see them, and so neither does its error estimate.
namespace pinncheck::measure {

/// Collective. For each of this rank's active cells: whether a load, a coefficient or the data of a boundary
/// condition, or one of their terms, take values on it far beyond those at its Gauss points. Refine those
/// cells, and ask again. Interval arithmetic leads the search, so a narrow source is found wherever it lies.
/// Cells that `skip` marks are not searched, and get false.
std::vector<bool> hides_features(const forms::Formulation& formulation,
                                 const std::vector<mesh::Subcell>& active_cells,
                                 const std::vector<bool>& skip);

} // namespace pinncheck::measure
