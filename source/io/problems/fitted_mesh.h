#pragma once

// Meshes a [geometry] so that the mesh follows the jumps and kinks in the problem's data. Finite elements
// converge slowly where one cuts through cells. docs/interfaces.md says what users can expect.

#include "expression/scope.h"
#include "io/meshes/geometry.h"
#include "problem/problem_file.h"

namespace pinncheck::io {

struct FittedMesh {
  mesh::Mesh mesh;
  /// The step functions of the equations that it follows exactly, so that they are constant on each cell.
  Exprs followed = {};
};

/// What the mesh of the boundary follows: the jumps and kinks in the data of the conditions, or those and the
/// places at which a `where` changes.
enum class BoundaryFit { data, data_and_where };

/// A mesh of `geometry` with faces where the data of the equations jump or have a kink. Its boundary has
/// vertices, in 3D edges, at the places that `boundary_fit` names.
///
/// `unfitted` is a mesh of the geometry alone, and `scope` has the problem's vocabulary on it. That mesh is
/// returned if there is nothing to follow, and with a warning if the interfaces cannot be meshed. Throws an
/// InputError for a mistake in an expression.
FittedMesh fit_mesh(const problem::ProblemFile& file, Geometry geometry, const mesh::Mesh& unfitted,
                    Scope& scope, BoundaryFit boundary_fit);

} // namespace pinncheck::io
