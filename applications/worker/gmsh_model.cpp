#include "gmsh_model.h"

#include "support/containers.h"

#include <gmsh.h>

namespace pinncheck::worker {
namespace {

/// To Gmsh, a negative dimension or tag means all of them.
constexpr int all = -1;

void add_elements(mesh::RawMesh& raw, int dim, int tag, const std::vector<int>& groups) {
  // For each type of element: their numbers, and all their nodes in a row.
  std::vector<int> types;
  std::vector<std::vector<std::size_t>> numbers;
  std::vector<std::vector<std::size_t>> nodes;
  gmsh::model::mesh::getElements(types, numbers, nodes, dim, tag);
  for (int t = 0; t < count(types); ++t)
    for (long e = 0; e < count(numbers[t]); ++e) {
      const long n_nodes = count(nodes[t]) / count(numbers[t]);
      const auto first_node = nodes[t].begin() + e * n_nodes;
      raw.elements.push_back({.type = types[t],
                              .nodes = {first_node, first_node + n_nodes},
                              .groups = groups,
                              .number = static_cast<long long>(numbers[t][e])});
    }
}

} // namespace

void start_gmsh() {
  gmsh::initialize(0, nullptr, /*readConfigFiles=*/false);
  gmsh::option::setNumber("General.Terminal", 0);
  gmsh::option::setNumber("General.NumThreads", 1);
}

std::vector<Entity> all_entities() {
  return all_entities(all);
}

std::vector<Entity> all_entities(int dim) {
  std::vector<Entity> entities;
  gmsh::model::getEntities(entities, dim);
  return entities;
}

mesh::RawMesh current_mesh(const std::function<std::vector<int>(const Entity&)>& groups_of) {
  mesh::RawMesh raw;
  std::vector<std::size_t> numbers;
  std::vector<double> xyz;
  std::vector<double> unused;
  gmsh::model::mesh::getNodes(numbers, xyz, unused, all, all, /*includeBoundary=*/false,
                              /*returnParametricCoord=*/false);
  for (std::size_t i = 0; i < numbers.size(); ++i)
    raw.nodes[static_cast<long long>(numbers[i])] = {xyz[3 * i], xyz[3 * i + 1], xyz[3 * i + 2]};
  for (const auto& [dim, tag] : all_entities()) {
    const std::vector<int> groups = groups_of({dim, tag});
    add_elements(raw, dim, tag, groups);
    for (const int id : groups)
      gmsh::model::getPhysicalName(dim, id, raw.group_names[{dim, id}]);
  }
  return raw;
}

} // namespace pinncheck::worker
