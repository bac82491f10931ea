#pragma once

#include "mesh/mesh.h"

#include <filesystem>

namespace pinncheck::io {

/// Whether the name ends as that of a mesh does, in any letter case.
bool is_mesh_name(const std::filesystem::path& path);

mesh::Mesh read_mesh(const std::filesystem::path& path);

} // namespace pinncheck::io
