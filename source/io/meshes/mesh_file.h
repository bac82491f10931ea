#pragma once

#include "mesh/mesh.h"

#include <filesystem>

/// Reads a mesh file of any of the formats in docs/meshes.md.
namespace pinncheck::io {

/// Whether the name has the extension of one of those formats, in any letter case.
bool is_mesh_name(const std::filesystem::path& path);

/// The extension tells the format; an unknown one is taken for Gmsh's. Throws an InputError if the file
/// cannot be read, or holds no conforming mesh of supported cells. What was passed over is in the mesh's
/// warnings.
mesh::Mesh read_mesh(const std::filesystem::path& path);

} // namespace pinncheck::io
