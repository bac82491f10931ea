// Reads a .msh file with Gmsh. The library has checked that it is no script.

#include "gmsh_model.h"
#include "jobs.h"

#include "io/meshes/gmsh_jobs.h"

#include <gmsh.h>

namespace pinncheck::worker {
namespace {

/// A partitioned mesh has an entity for each piece of an original one. This is the tag of the original, or of
/// `entity` itself if it is no piece. Nothing for a border between partitions: that is a piece of an entity
/// of a higher dimension, and is in none of its groups.
std::optional<int> unpartitioned_tag(const Entity& entity) {
  const auto [dim, tag] = entity;
  int parent_dim = -1;
  int parent_tag = -1;
  gmsh::model::getParent(dim, tag, parent_dim, parent_tag);
  if (parent_dim > dim)
    return std::nullopt;
  return parent_dim == dim ? parent_tag : tag;
}

std::vector<int> physical_groups(const Entity& entity) {
  const auto [dim, tag] = entity;
  std::vector<int> groups;
  if (unpartitioned_tag(entity))
    gmsh::model::getPhysicalGroupsForEntity(dim, tag, groups);
  // The sign gives only an orientation.
  for (int& id : groups)
    id = std::abs(id);
  return groups;
}

std::vector<int> tag_as_group(const Entity& entity) {
  const int id = std::abs(unpartitioned_tag(entity).value_or(0));
  return id == 0 ? std::vector<int>{} : std::vector{id};
}

} // namespace

void read_msh(Channel& channel) {
  const auto request = channel.receive<io::MshRequest>();
  start_gmsh();
  // Gmsh keeps groups by entity. If each element states its own, it would merge them where a converter wrote
  // one entity for all. With an element's two tags exchanged, its entity is its group.
  const bool exchanges_tags = request.groups == io::MshRequest::Groups::by_element;
  gmsh::option::setNumber("Mesh.SwitchElementTags", exchanges_tags ? 1 : 0);
  gmsh::open(request.path);
  reply(channel, current_mesh(exchanges_tags ? tag_as_group : physical_groups));
}

} // namespace pinncheck::worker
