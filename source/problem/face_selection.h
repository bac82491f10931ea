#pragma once

// From the `on` and `where` of a [[boundary]] table to faces of the input mesh, and from faces back to names.

#include "expression/scope.h"
#include "mesh/coarse_mesh.h"
#include "problem/problem_file.h"

#include <set>

namespace pinncheck::problem {

/// Relative to the domain: a test such as a `where` that changes this close to the edge of a face or a cell
/// counts as changing on that edge. That covers the tolerances that users write into it, up to the 1e-5 of
/// NumPy's `isclose`.
constexpr double relative_edge_margin = 2e-5;

/// The faces, in rising order, that `name` stands for. It is tried as the name of a part, then as an id, then
/// as "all". Throws an InputError if it is none of these, or if the part has a face that is interior or
/// periodic.
std::vector<int> faces_named(const SourceText& name, const mesh::Mesh& mesh);

/// One of the two parts of a period.
struct PeriodicPart {
  int period = 0;
  bool is_first = true;
  /// The centroid of one of its faces.
  Point at;
};

/// Nothing unless `name` stands for just such a part.
std::optional<PeriodicPart> periodic_part_named(const SourceText& name, const mesh::Mesh& mesh);

/// The faces that the table's `on` names; all of the boundary if it has none.
std::set<int> faces_on(const BoundaryEntry& entry, const mesh::Mesh& mesh);

/// Those of `faces_on` at whose centres the table's `where` holds; all of them if it has none. If `where`
/// changes inside a face, a warning is added that says how far the selection is from what was asked for.
/// Throws an InputError if `where` is no scalar in the coordinates, or selects nothing.
std::set<int> select_faces(const BoundaryEntry& entry, const mesh::CoarseMesh& coarse_mesh, Scope& scope,
                           std::vector<std::string>& warnings);

/// The parts that these faces belong to, for messages: "left, some of top".
std::string describe_faces(const std::vector<int>& faces, const mesh::Mesh& mesh);

} // namespace pinncheck::problem
