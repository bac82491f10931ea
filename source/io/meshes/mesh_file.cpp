#include "io/meshes/mesh_file.h"

#include "io/meshes/readers.h"
#include "support/files.h"
#include "support/progress.h"
#include "support/text.h"

namespace pinncheck::io {
namespace {

using Reader = mesh::RawMesh (*)(const std::string& bytes, const std::string& source);

std::optional<Reader> reader_for(const std::filesystem::path& path) {
  static const std::map<std::string, Reader> readers{
      {".msh", read_msh}, {".vtk", read_vtk},    {".vtu", read_vtu},   {".inp", read_inp},
      {".unv", read_unv}, {".mesh", read_medit}, {".xdmf", read_xdmf}, {".xmf", read_xdmf}};
  const auto found = readers.find(lower_case(path.extension().string()));
  if (found == readers.end())
    return std::nullopt;
  return found->second;
}

} // namespace

bool is_mesh_name(const std::filesystem::path& path) {
  return reader_for(path).has_value();
}

mesh::Mesh read_mesh(const std::filesystem::path& path) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  show_progress("Reading " + path.string());
  std::string bytes = read_file(path, "mesh");
  if (bytes.starts_with(byte_order_mark))
    bytes.erase(0, byte_order_mark.size());
  // Lines may end in a carriage return alone. Any other file is left as it is, since it may have binary data.
  if (bytes.find('\n') == std::string::npos)
    std::ranges::replace(bytes, '\r', '\n');
  const Reader read = reader_for(path).value_or(read_msh);
  return mesh::connect(read(bytes, path.string()), path.string(), mesh::Origin::file);
}

} // namespace pinncheck::io
