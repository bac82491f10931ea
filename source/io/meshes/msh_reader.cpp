#include "io/meshes/gmsh_model.h"
#include "io/meshes/readers.h"
#include "support/errors.h"
#include "support/files.h"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <gmsh.h>

#include <optional>
#include <sstream>

namespace pinncheck::io {
namespace {

/// Gmsh runs a file as a script unless it starts as a mesh does, and reads a cut file without complaint.
void check_sections(const std::string& bytes, const std::string& source) {
  if (!bytes.starts_with("$MeshFormat"))
    throw InputError(fmt::format("{}:1: this is not a Gmsh mesh, which starts with $MeshFormat. If it is a "
                                 "geometry, mesh it first: gmsh -3 NAME.geo. Other formats are known by "
                                 "their endings: .vtk, .vtu, .inp, .unv, .mesh, .xdmf",
                                 source));
  for (const std::string name : {"MeshFormat", "Nodes", "Elements"})
    if (bytes.find("$End" + name) == std::string::npos)
      throw InputError(
          fmt::format("{}: the file is truncated, or was saved before meshing: it has no $End{}. "
                      "Save or copy it again.",
                      source, name));
}

/// The entity that a partition's entity is a piece of, or else the entity itself. Nothing for a border
/// between partitions, which is a piece of an entity of a higher dimension, and is in none of its groups.
std::optional<int> whole_entity(int dim, int entity) {
  int parent_dim = -1;
  int parent = -1;
  gmsh::model::getParent(dim, entity, parent_dim, parent);
  if (parent_dim > dim)
    return std::nullopt;
  return parent_dim == dim ? parent : entity;
}

std::vector<int> physical_groups(int dim, int entity) {
  std::vector<int> groups;
  if (whole_entity(dim, entity))
    gmsh::model::getPhysicalGroupsForEntity(dim, entity, groups);
  for (int& id : groups)
    id = std::abs(id);
  return groups;
}

std::vector<int> entity_as_group(int dim, int entity) {
  const int id = std::abs(whole_entity(dim, entity).value_or(0));
  return id == 0 ? std::vector<int>{} : std::vector{id};
}

/// Gmsh picks its reader by the name. A copy in an empty folder has no neighbour NAME.opt, which it would
/// run.
mesh::RawMesh read_copy(const std::string& bytes, const std::string& source, bool exchange_tags,
                        std::vector<int> (*groups_of)(int, int)) {
  TemporaryFolder folder;
  const std::string copy = folder.store("mesh.msh", bytes).string();
  const auto read = [&] {
    gmsh::option::setNumber("Mesh.SwitchElementTags", exchange_tags ? 1 : 0);
    gmsh::open(copy);
    return current_gmsh_mesh(groups_of);
  };
  return with_gmsh(read, source + ": the mesh is damaged",
                   "Export it again; in Gmsh, as version 2.2 or 4.1.");
}

} // namespace

mesh::RawMesh read_msh(const std::string& bytes, const std::string& source) {
  std::string content = bytes.substr(std::min(bytes.find_first_not_of(" \t\r\n"), bytes.size()));
  check_sections(content, source);
  double version = 0;
  int is_binary = 1;
  std::istringstream(content.substr(std::string_view("$MeshFormat").size(), 40)) >> version >> is_binary;
  if (is_binary == 0) {
    boost::replace_all(content, "\r\n", "\n");
    boost::replace_all(content, "\r", "\n");
  }
  // Version 2 gives each element its own group, but Gmsh keeps groups by entity and would merge them where a
  // converter wrote one entity for all. With the two tags exchanged, the entity is the group.
  return read_copy(content, source, version < 3, version < 3 ? entity_as_group : physical_groups);
}

} // namespace pinncheck::io
