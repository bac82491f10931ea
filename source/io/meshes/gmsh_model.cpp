#include "io/meshes/gmsh_model.h"

#include "support/child_process.h"
#include "support/containers.h"
#include "support/errors.h"

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/array.hpp>
#include <boost/serialization/map.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>
#include <fmt/format.h>
#include <gmsh.h>

#include <sstream>

namespace pinncheck::io {
namespace {

constexpr unsigned most_seconds = 120;

void start_gmsh() {
  gmsh::initialize(0, nullptr, false);
  gmsh::option::setNumber("General.Terminal", 0);
  gmsh::option::setNumber("General.NumThreads", 1);
}

void add_elements(mesh::RawMesh& raw, int dim, int entity, const std::vector<int>& groups) {
  std::vector<int> types;
  std::vector<std::vector<std::size_t>> numbers;
  std::vector<std::vector<std::size_t>> nodes;
  gmsh::model::mesh::getElements(types, numbers, nodes, dim, entity);
  for (int t = 0; t < count(types); ++t)
    for (long e = 0; e < count(numbers[t]); ++e) {
      const long size = count(nodes[t]) / count(numbers[t]);
      raw.elements.push_back({types[t],
                              {nodes[t].begin() + e * size, nodes[t].begin() + (e + 1) * size},
                              groups,
                              static_cast<long long>(numbers[t][e])});
    }
}

} // namespace

mesh::RawMesh with_gmsh(const std::function<mesh::RawMesh()>& build, const std::string& failure,
                        const std::string& mend) {
  const auto bytes = in_child_process(
      [&] {
        std::ostringstream stream;
        try {
          start_gmsh();
          const mesh::RawMesh raw = build();
          boost::archive::binary_oarchive(stream) << raw;
        } catch (const std::string& complaint) {
          throw InputError(fmt::format("{} ({}). {}", failure, complaint, mend));
        }
        return std::move(stream).str();
      },
      most_seconds);
  if (!bytes)
    throw InputError(fmt::format("{}. {}", failure, mend));
  std::istringstream stream(*bytes);
  mesh::RawMesh raw;
  boost::archive::binary_iarchive(stream) >> raw;
  return raw;
}

mesh::RawMesh current_gmsh_mesh(const std::function<std::vector<int>(int, int)>& groups_of) {
  mesh::RawMesh raw;
  std::vector<std::size_t> numbers;
  std::vector<double> xyz;
  std::vector<double> unused;
  gmsh::model::mesh::getNodes(numbers, xyz, unused, -1, -1, false, false);
  for (std::size_t i = 0; i < numbers.size(); ++i)
    raw.nodes[static_cast<long long>(numbers[i])] = {xyz[3 * i], xyz[3 * i + 1], xyz[3 * i + 2]};
  gmsh::vectorpair entities;
  gmsh::model::getEntities(entities);
  for (const auto& [dim, entity] : entities) {
    const std::vector<int> groups = groups_of(dim, entity);
    add_elements(raw, dim, entity, groups);
    for (const int id : groups)
      gmsh::model::getPhysicalName(dim, id, raw.group_names[{dim, id}]);
  }
  return raw;
}

} // namespace pinncheck::io
