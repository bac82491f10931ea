#pragma once

#include "fem/piecewise.h"
#include "io/tables/csv.h"
#include "mesh/locate.h"

namespace pinncheck::measure {

/// Where the points of a table lie. Throws an InputError that names the first one outside the domain.
std::vector<mesh::Location> locate_rows(const mesh::CoarseMesh& coarse_mesh,
                                        const std::vector<io::PointRow>& rows, const std::string& file);

/// Collective. The fields at these places, on every rank: one row for each place. This rank holds `leaves`.
Table values_at(const mesh::CoarseMesh& coarse_mesh, const std::vector<mesh::Subcell>& active_cells,
                const fem::FieldFunction& fields, int components, const std::vector<mesh::Location>& places);

} // namespace pinncheck::measure
