#pragma once

// Coarsens a problem's mesh without changing the problem.

#include "mesh/mesh.h"
#include "problem/problem_file.h"

namespace pinncheck::problem {

/// `mesh`, or one with far fewer cells on which `file` poses the same problem. Besides the domain, the
/// regions and the parts, that one keeps the faces that each `where` selects, each jump and kink of the data
/// that `mesh` follows, and the cells and faces that one cuts.
///
/// It throws no InputError: if the file or the mesh has a mistake, it leaves that to `make_problem`.
mesh::Mesh lean_mesh(const ProblemFile& file, mesh::Mesh mesh);

} // namespace pinncheck::problem
