#pragma once

#include "mesh/raw_mesh.h"

#include <functional>

namespace pinncheck::io {

/// Runs `build` with the Gmsh library started, in a child process. Gmsh's own complaints and crashes become
/// an InputError: "`failure` (the complaint). `mend`"
mesh::RawMesh with_gmsh(const std::function<mesh::RawMesh()>& build, const std::string& failure,
                        const std::string& mend);

/// The mesh of Gmsh's current model. `groups_of(dim, tag)` gives the groups of an entity's elements.
mesh::RawMesh current_gmsh_mesh(const std::function<std::vector<int>(int, int)>& groups_of);

} // namespace pinncheck::io
