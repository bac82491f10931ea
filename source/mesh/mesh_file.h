#pragma once

#include "mesh/mesh.h"

#include <filesystem>

namespace pinncheck {

Mesh read_mesh(const std::filesystem::path& path);

} // namespace pinncheck
