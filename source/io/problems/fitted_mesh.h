#pragma once

#include "expression/scope.h"
#include "io/meshes/geometry.h"
#include "problem/problem_file.h"

namespace pinncheck::io {

struct FittedMesh {
  mesh::Mesh mesh;
  /// The steps of the equations that it was made to follow exactly: they are constant on each cell.
  Exprs followed = {};
};

/// A mesh of a problem's shape with faces where the data of the equations jump or have a kink, and with
/// vertices, in 3D edges, where those of the conditions do. If `follows_where`, also where the test of a
/// `where` changes. `plain` is a mesh of the shape alone. It comes back with a warning if the jumps cannot be
/// meshed.
FittedMesh fit_mesh(const problem::ProblemFile& file, Geometry geometry, const mesh::Mesh& plain,
                    Scope& scope, bool follows_where);

} // namespace pinncheck::io
