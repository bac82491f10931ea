#include "mesh/mesh.h"

#include "support/containers.h"

#include <boost/pending/disjoint_sets.hpp>

namespace pinncheck::mesh {

std::vector<int> Period::shifted(std::vector<int> nodes) const {
  for (int& node : nodes)
    node = copies.at(node);
  std::sort(nodes.begin(), nodes.end());
  return nodes;
}

double diameter(const Mesh& mesh) {
  Point lower = mesh.nodes.front();
  Point upper = lower;
  for (const Point& node : mesh.nodes)
    for (int axis = 0; axis < 3; ++axis) {
      lower[axis] = std::min(lower[axis], node[axis]);
      upper[axis] = std::max(upper[axis], node[axis]);
    }
  return length(upper - lower);
}

double remoteness(const Mesh& mesh) {
  return length(mesh.nodes.front()) / diameter(mesh);
}

int count_pieces(const Mesh& mesh) {
  boost::disjoint_sets_with_storage<> sets(mesh.cells.size());
  for (const Face& face : mesh.faces)
    sets.union_set(face.cells.front(), face.cells.back());
  int pieces = 0;
  for (int cell = 0; cell < count(mesh.cells); ++cell)
    pieces += sets.find_set(cell) == cell ? 1 : 0;
  return pieces;
}

} // namespace pinncheck::mesh
