#include "mesh/mesh_file.h"

#include "mesh/msh_reader.h"
#include "support/files.h"
#include "support/text.h"

namespace pinncheck {

bool is_mesh_name(const std::filesystem::path& path) {
  return lower_case(path.extension().string()) == ".msh";
}

Mesh read_mesh(const std::filesystem::path& path) {
  return connect(read_msh(read_file(path, "mesh"), path.string()), path.string());
}

} // namespace pinncheck
