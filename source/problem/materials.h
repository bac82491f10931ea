#pragma once

#include "expression/scope.h"
#include "mesh/coarse_mesh.h"

/// Where the mesh follows a test on the coordinates, the test is replaced by regions. Then `if` is as good as
/// `region` for every method, and a proof has no open comparison at the interface.
namespace pinncheck::problem {

/// Those of `steps` that change on planes alone, where no cell has vertices on both sides of one.
Exprs steps_followed_by(const mesh::CoarseMesh& coarse_mesh, const Exprs& steps);

/// Adds regions to the cells for the values of each of the `followed` steps, and records them in the
/// vocabulary. A step that is seen to change inside a cell all the same is left as it is.
void add_materials(const Exprs& followed, mesh::CoarseMesh& coarse_mesh, Vocabulary& vocabulary);

/// `expression` with the tests that were typed, in place of the materials' regions.
Expr as_typed(Expr expression, const Vocabulary& vocabulary);

} // namespace pinncheck::problem
