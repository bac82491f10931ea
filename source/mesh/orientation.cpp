#include "mesh/orientation.h"

#include "support/containers.h"

#include <boost/pending/disjoint_sets.hpp>

namespace pinncheck::mesh {

std::optional<std::vector<int>> consistent_origins(const Mesh& mesh) {
  // Each axis of each cell has two directions. Those that share a directed edge must be chosen together.
  const int dim = mesh.dim;
  const auto forward = [&](int cell, int axis) { return 2 * (cell * dim + axis); };
  boost::disjoint_sets_with_storage<> sets(forward(count(mesh.cells), 0));
  std::map<std::pair<int, int>, int> rising_direction;
  for (int cell = 0; cell < count(mesh.cells); ++cell)
    for (int axis = 0; axis < dim; ++axis)
      for (int corner = 0; corner < 1 << dim; ++corner) {
        const int from = mesh.cells[cell].nodes[corner];
        const int to = mesh.cells[cell].nodes[corner | (1 << axis)];
        if (from == to)
          continue;
        const int own = forward(cell, axis) + (from < to ? 0 : 1);
        const int first = rising_direction.try_emplace(std::minmax(from, to), own).first->second;
        sets.union_set(own, first);
        sets.union_set(own ^ 1, first ^ 1);
      }
  std::vector<int> origins(mesh.cells.size());
  for (int cell = 0; cell < count(mesh.cells); ++cell)
    for (int axis = 0; axis < dim; ++axis) {
      const int along = sets.find_set(forward(cell, axis));
      const int against = sets.find_set(forward(cell, axis) + 1);
      if (along == against)
        return std::nullopt;
      origins[cell] |= against < along ? 1 << axis : 0;
    }
  return origins;
}

} // namespace pinncheck::mesh
