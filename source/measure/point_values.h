#pragma once

#include "fem/piecewise.h"
#include "io/tables/csv.h"
#include "mesh/locate.h"
#include "problem/ansatz.h"

/// Evaluates fields at scattered points, such as those of a user's table.
namespace pinncheck::measure {

/// Where the point of each row lies in the coarse mesh. Throws an InputError that names `file` and the line
/// of the first point outside the domain or the time interval.
std::vector<mesh::Location> locate_rows(const problem::Problem& problem,
                                        const std::vector<io::PointRow>& rows, const std::string& file);

/// The same for points that are given as the coordinates which the user knows, and then t if there is time.
/// Nothing for a point outside.
std::vector<std::optional<mesh::Location>> locate(const problem::Problem& problem,
                                                  const std::vector<std::vector<double>>& points);

/// One location as mapped points, with its time.
mesh::MappedPoints mapped_point_at(const mesh::CoarseMesh& coarse_mesh, const mesh::Location& location);

/// At points within one cell: a row for each function. Several threads call it at once.
using PointFunction = std::function<Table(const mesh::MappedPoints&)>;

/// Entry [i][c] is function c at location i, so unlike most tables this has a row for each point. It is zero
/// for a location in none of the `cells`. The function gets `mesh::scattered_points`.
Table local_values_at(const mesh::CoarseMesh& coarse_mesh, const std::vector<mesh::Subcell>& cells,
                      const PointFunction& function, int n_functions,
                      const std::vector<mesh::Location>& locations);

/// The same for expressions in the fields of an ansatz that has no parameters, on the whole domain.
Table formulas_at(const mesh::CoarseMesh& coarse_mesh, const problem::Ansatz& ansatz,
                  const Exprs& expressions, const std::vector<mesh::Location>& locations);

/// Collective. The same on all ranks together. Every rank passes all locations and its active cells, and gets
/// all values.
Table values_at(const mesh::CoarseMesh& coarse_mesh, const std::vector<mesh::Subcell>& active_cells,
                const PointFunction& function, int n_functions, const std::vector<mesh::Location>& locations);
/// Collective. The same for the components of fields.
Table values_at(const mesh::CoarseMesh& coarse_mesh, const std::vector<mesh::Subcell>& active_cells,
                const fem::FieldFunction& fields, int n_components,
                const std::vector<mesh::Location>& locations);

/// Expressions in finite element fields and their derivatives. It takes scattered points too, and refers to
/// the mesh.
PointFunction function_of(const mesh::CoarseMesh& coarse_mesh, fem::FieldFunction fields,
                          const Exprs& expressions);

} // namespace pinncheck::measure
