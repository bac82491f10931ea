#pragma once

// Materials: regions that stand for a step function. If the mesh follows a step such as `x < 0.3`, the step
// is constant on each cell, and it is replaced by new regions. Then `if` is as good as `region` for every
// method, and a proof has no undecided comparison at the interface.

#include "expression/scope.h"
#include "mesh/coarse_mesh.h"

namespace pinncheck::problem {

/// Those of `steps` that are proven to change only on planes that cross no cell. None if the mesh has curved
/// cells.
Exprs steps_followed_by(const mesh::CoarseMesh& coarse_mesh, const Exprs& steps);

/// For each of `followed_steps`, adds a region to the input cells for each of its values but the lowest.
/// Records the regions in `vocabulary.materials`, and the step's formula in them in `vocabulary.cellwise`. As
/// a safeguard each step is sampled, and one that is seen to change inside a cell is left as it is.
void add_materials(const Exprs& followed_steps, mesh::CoarseMesh& coarse_mesh, Vocabulary& vocabulary);

/// The way back: `expression` with the comparisons that the user typed in place of the materials' regions.
Expr as_typed(Expr expression, const Vocabulary& vocabulary);

} // namespace pinncheck::problem
