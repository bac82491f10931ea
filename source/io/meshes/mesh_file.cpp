#include "io/meshes/mesh_file.h"

#include "io/meshes/readers.h"
#include "support/files.h"
#include "support/text.h"

namespace pinncheck::io {
namespace {

using Reader = mesh::RawMesh (*)(const std::string&, const std::string&);

Reader reader_for(const std::filesystem::path& path) {
  static const std::map<std::string, Reader> readers{
      {".msh", read_msh}, {".vtk", read_vtk},    {".vtu", read_vtu},   {".inp", read_inp},
      {".unv", read_unv}, {".mesh", read_medit}, {".xdmf", read_xdmf}, {".xmf", read_xdmf}};
  const auto found = readers.find(lower_case(path.extension().string()));
  return found == readers.end() ? nullptr : found->second;
}

} // namespace

bool is_mesh_name(const std::filesystem::path& path) {
  return reader_for(path) != nullptr;
}

mesh::Mesh read_mesh(const std::filesystem::path& path) {
  std::string bytes = read_file(path, "mesh");
  if (bytes.starts_with("\xEF\xBB\xBF"))
    bytes.erase(0, 3);
  if (bytes.find('\n') == std::string::npos)
    std::replace(bytes.begin(), bytes.end(), '\r', '\n');
  return mesh::connect((is_mesh_name(path) ? reader_for(path) : read_msh)(bytes, path.string()),
                       path.string(), mesh::Origin::file);
}

} // namespace pinncheck::io
