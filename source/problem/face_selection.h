#pragma once

#include "expression/scope.h"
#include "mesh/coarse_mesh.h"
#include "problem/problem_file.h"

namespace pinncheck::problem {

/// The faces that the `on` of a [[boundary]] table names; all of the boundary if it has none.
std::set<int> faces_on(const BoundaryEntry& entry, const mesh::Mesh& mesh);

/// Those of them at whose centres its `where` holds. If that test changes inside a face, `warnings` says
/// which faces were taken, and how far that is from the test.
std::set<int> select_faces(const BoundaryEntry& entry, const mesh::CoarseMesh& coarse_mesh, Scope& scope,
                           std::vector<std::string>& warnings);

/// The mean of a face's nodes.
Point middle_of(const mesh::Face& face, const mesh::Mesh& mesh);

} // namespace pinncheck::problem
