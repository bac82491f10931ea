#include "mesh_files/readers.h"

#include "mesh_files/gmsh_model.h"
#include "support/files.h"
#include "support/text.h"

#include "support/errors.h"

#include <fmt/format.h>
#include <gmsh.h>

#include <sstream>

namespace pinncheck {
namespace {

/// Gmsh runs a file as a script unless it starts as a mesh does, and reads a cut file without complaint.
void check_sections(const std::string& bytes, const std::string& source) {
  if (!bytes.starts_with("$MeshFormat"))
    throw InputError(fmt::format("{}:1: this is not a Gmsh mesh, which starts with $MeshFormat. If it is a "
                                 "geometry, mesh it first: gmsh -3 NAME.geo. Other formats are known by "
                                 "their endings: .vtk, .vtu, .inp, .unv, .mesh",
                                 source));
  for (const std::string name : {"MeshFormat", "Nodes", "Elements"})
    if (bytes.find("$End" + name) == std::string::npos)
      throw InputError(
          fmt::format("{}: the file is truncated, or was saved before meshing: it has no $End{}. "
                      "Save or copy it again.",
                      source, name));
}

std::vector<int> physical_groups(int dim, int entity) {
  std::vector<int> groups;
  gmsh::model::getPhysicalGroupsForEntity(dim, entity, groups);
  for (int& id : groups)
    id = std::abs(id);
  return groups;
}

std::vector<int> entity_as_group(int /*dim*/, int entity) {
  return entity == 0 ? std::vector<int>{} : std::vector{std::abs(entity)};
}

/// Gmsh picks its reader by the name. A copy in an empty folder has no neighbour NAME.opt, which it would
/// run.
RawMesh read_copy(const std::string& bytes, const std::string& name, const std::string& source,
                  bool exchange_tags, std::vector<int> (*groups_of)(int, int)) {
  TemporaryFolder folder;
  const std::string copy = folder.store(name, bytes).string();
  const auto read = [&] {
    gmsh::option::setNumber("Mesh.SwitchElementTags", exchange_tags ? 1 : 0);
    gmsh::open(copy);
    return current_gmsh_mesh(groups_of);
  };
  return with_gmsh(read, source + ": the mesh is damaged",
                   "Export it again; in Gmsh, as version 2.2 or 4.1.");
}

} // namespace

RawMesh read_msh(const std::string& bytes, const std::string& source) {
  const std::string content = bytes.substr(std::min(bytes.find_first_not_of(" \t\r\n"), bytes.size()));
  check_sections(content, source);
  double version = 0;
  std::istringstream(content.substr(std::string_view("$MeshFormat").size(), 40)) >> version;
  // Version 2 gives each element its own group, but Gmsh keeps groups by entity and would merge them where a
  // converter wrote one entity for all. With the two tags exchanged, the entity is the group.
  return read_copy(content, "mesh.msh", source, version < 3, version < 3 ? entity_as_group : physical_groups);
}

RawMesh read_unv(const std::string& bytes, const std::string& source) {
  const std::string_view content = trimmed(bytes);
  if (!content.starts_with("-1") || !trimmed(content.substr(content.rfind('\n') + 1)).starts_with("-1"))
    throw InputError(source + ": the file is truncated, or is no universal file, whose data sets begin and "
                              "end with -1. Export it again.");
  return read_copy(bytes, "mesh.unv", source, false, physical_groups);
}

RawMesh read_medit(const std::string& bytes, const std::string& source) {
  const auto start = bytes.find("MeshVersionFormatted");
  if (start == std::string::npos || bytes.find("End", start) == std::string::npos)
    throw InputError(source + ": the file is truncated, or is no Medit mesh, which runs from "
                              "MeshVersionFormatted to End. Export it again.");
  return read_copy(bytes.substr(start), "mesh.mesh", source, false, entity_as_group);
}

} // namespace pinncheck
