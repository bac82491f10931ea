#pragma once

#include "fem/piecewise.h"
#include "mesh/locate.h"
#include "support/csv.h"

namespace pinncheck {

/// Where the points of a table lie. Throws an InputError that names the first one outside the domain.
std::vector<Location> locate_rows(const Domain& domain, const std::vector<PointRow>& rows,
                                  const std::string& file);

/// Collective. The fields at these places, on every rank: one row for each place. This rank holds `leaves`.
Table values_at(const Domain& domain, const std::vector<Patch>& leaves, const FieldFunction& fields,
                int components, const std::vector<Location>& places);

} // namespace pinncheck
