#include "mesh/msh_reader.h"

#include "mesh/gmsh_model.h"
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
                                 "geometry, mesh it first: gmsh -3 NAME.geo",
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

} // namespace

RawMesh read_msh(std::string bytes, const std::string& source) {
  bytes.erase(0, bytes.find_first_not_of("\xEF\xBB\xBF \t\r\n"));
  check_sections(bytes, source);
  double version = 0;
  std::istringstream(bytes.substr(std::string_view("$MeshFormat").size(), 40)) >> version;

  // A copy in an empty folder has no neighbour NAME.msh.opt, which Gmsh would run.
  TemporaryFolder folder;
  const std::string copy = folder.store("mesh.msh", bytes).string();
  const auto read = [&] {
    // Version 2 gives each element its own group, but Gmsh keeps groups by entity and would merge them
    // where a converter wrote one entity for all. With the two tags exchanged, the entity is the group.
    const bool exchanged = version < 3;
    gmsh::option::setNumber("Mesh.SwitchElementTags", exchanged ? 1 : 0);
    gmsh::open(copy);
    return current_gmsh_mesh([&](int dim, int entity) {
      if (!exchanged)
        return physical_groups(dim, entity);
      return entity == 0 ? std::vector<int>{} : std::vector{std::abs(entity)};
    });
  };
  return with_gmsh(read, source + ": the mesh is damaged",
                   "Save it again as a Gmsh file of version 2.2 or 4.1.");
}

} // namespace pinncheck
