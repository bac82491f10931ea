#include "mesh/mesh_file.h"

#include "mesh/msh_reader.h"
#include "support/files.h"

namespace pinncheck {

Mesh read_mesh(const std::filesystem::path& path) {
  return connect(read_msh(read_file(path, "mesh"), path.string()), path.string());
}

} // namespace pinncheck
