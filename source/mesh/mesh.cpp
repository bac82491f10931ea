#include "mesh/mesh.h"

#include "mesh/bounding_box.h"
#include "support/containers.h"

#include <boost/pending/disjoint_sets.hpp>

namespace pinncheck::mesh {

std::vector<int> Period::shifted(std::vector<int> nodes) const {
  for (int& node : nodes)
    node = copies.at(node);
  std::ranges::sort(nodes);
  return nodes;
}

double diameter(const Mesh& mesh) {
  return bounding_box_of(mesh.nodes).diagonal();
}

double remoteness(const Mesh& mesh) {
  return length(mesh.nodes.front()) / diameter(mesh);
}

int count_pieces(const Mesh& mesh) {
  boost::disjoint_sets_with_storage<> components(mesh.cells.size());
  for (const Face& face : mesh.faces)
    components.union_set(face.cells.front(), face.cells.back());
  int n_components = 0;
  for (int cell = 0; cell < count(mesh.cells); ++cell)
    if (components.find_set(cell) == cell)
      ++n_components;
  return n_components;
}

std::vector<Point> positions_of(const Mesh& mesh, const std::vector<int>& nodes) {
  std::vector<Point> positions;
  for (const int node : nodes)
    positions.push_back(mesh.nodes[node]);
  return positions;
}

Point centroid(const Mesh& mesh, const std::vector<int>& nodes) {
  const Point& first = mesh.nodes[nodes[0]];
  Point offset;
  for (const int node : nodes)
    offset = offset + (mesh.nodes[node] - first);
  return first + (1.0 / count(nodes)) * offset;
}

bool bounds_a_region(const Mesh& mesh, const Face& face) {
  return face.cells.size() == 1 || mesh.cells[face.cells[0]].groups != mesh.cells[face.cells[1]].groups;
}

} // namespace pinncheck::mesh
