#include "mesh/orientation.h"

#include "mesh/local_face.h"
#include "support/containers.h"

#include <boost/pending/disjoint_sets.hpp>

namespace pinncheck::mesh {

// Each axis of each cell can be given one of two directions, numbered 2k and 2k + 1. Choosing one directs all
// the cell's edges along that axis, and so forces the choice in each cell that has one of them. Directions
// that force each other form a set. A consistent choice exists unless some set holds both directions of one
// axis.
std::optional<std::vector<int>> consistent_origins(const Mesh& mesh) {
  const int dim = mesh.dim;
  const int n_cells = count(mesh.cells);
  const auto forward = [&](int cell, int axis) { return 2 * (cell * dim + axis); };
  const auto reversed = [](int direction) { return direction ^ 1; };
  boost::disjoint_sets_with_storage<> sets(2 * n_cells * dim);
  // For each edge, by its two nodes: the first direction met that runs from the lower node to the higher.
  std::map<std::pair<int, int>, int> first_rising;
  for (int cell = 0; cell < n_cells; ++cell)
    for (int axis = 0; axis < dim; ++axis)
      for (int corner = 0; corner < 1 << dim; ++corner) {
        if (vertex_coordinate(corner, axis) == 1)
          continue;
        const int from = mesh.cells[cell].nodes[corner];
        const int to = mesh.cells[cell].nodes[corner | 1 << axis];
        const int rising = from < to ? forward(cell, axis) : reversed(forward(cell, axis));
        const int first = first_rising.try_emplace(std::minmax(from, to), rising).first->second;
        sets.union_set(rising, first);
        sets.union_set(reversed(rising), reversed(first));
      }
  // Of two opposite sets, all cells choose the one with the smaller representative.
  std::vector<int> origins(n_cells);
  for (int cell = 0; cell < n_cells; ++cell)
    for (int axis = 0; axis < dim; ++axis) {
      const int forward_set = sets.find_set(forward(cell, axis));
      const int backward_set = sets.find_set(reversed(forward(cell, axis)));
      if (forward_set == backward_set)
        return std::nullopt;
      if (backward_set < forward_set)
        origins[cell] |= 1 << axis;
    }
  return origins;
}

} // namespace pinncheck::mesh
