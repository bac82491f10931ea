#pragma once

#include "forms/formulation.h"
#include "measure/integrate.h"
#include <optional>

/// Finds features of the data, such as a narrow source, that fall between the quadrature points of a cell. A
/// finite element solution does not see them, and so neither does its error estimate.
namespace pinncheck::measure {

/// Collective. For each of this rank's active cells: whether a load, a coefficient or the data of a boundary
/// condition, or one of their terms, take values on it far beyond those at its Gauss points. Refine those
/// cells, and ask again. Interval arithmetic leads the search, so a narrow source is found wherever it lies.
/// Cells that `skip` marks are not searched, and get false. A problem with time is searched at one `time`,
/// and at the start its initial values are too.
std::vector<bool> hides_features(const forms::Formulation& formulation,
                                 const std::vector<mesh::Subcell>& active_cells,
                                 const std::vector<bool>& skip, std::optional<double> time = {});

/// Collective. Halves those of this rank's `pieces` on which a narrow bump in the data of `expression` hides,
/// until it shows. Data that change with the time are not searched.
void resolve_bumps(const mesh::CoarseMesh& coarse_mesh, Expr expression, std::vector<Piece>& pieces);

/// A datum, and then the smooth terms of its sums that could be narrow bumps. A weak narrow source hides
/// beside a strong smooth one, and shows when it is taken alone.
Exprs with_narrow_terms(Expr datum);

/// Whether an operation can make a narrow bump on a flat ground. Powers and waves show at the Gauss points.
bool makes_bumps(const Expr& node);

} // namespace pinncheck::measure
