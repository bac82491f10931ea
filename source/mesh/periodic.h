#pragma once

#include "mesh/mesh.h"

namespace pinncheck::mesh {

/// Ties the faces `to` to the faces `from`, of which they must be a shifted copy, node for node.
/// `place` and `name` say in messages where the tie was asked for, and which it is.
void add_period(Mesh& mesh, const std::vector<int>& from, const std::vector<int>& to, const std::string& name,
                const std::string& place);

} // namespace pinncheck::mesh
