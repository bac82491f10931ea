#pragma once

// Making a mesh periodic.

#include "mesh/mesh.h"

namespace pinncheck::mesh {

/// Identifies the faces `second` with the faces `first`, and records that in `mesh.periods` under `name`.
/// Throws an InputError that starts with `place` unless they are shifted copies, node for node.
void add_period(Mesh& mesh, const std::vector<int>& first, const std::vector<int>& second,
                const std::string& name, const std::string& place);

} // namespace pinncheck::mesh
