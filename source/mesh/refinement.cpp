#include "mesh/refinement.h"

namespace pinncheck::mesh {
namespace {

void add_leaves(const Subcell& cell, int dim, const HalvedCells& halved, std::vector<Subcell>& leaves) {
  if (!halved.contains(cell)) {
    leaves.push_back(cell);
    return;
  }
  for (const Subcell& child : children(cell, dim))
    add_leaves(child, dim, halved, leaves);
}

} // namespace

std::vector<Subcell> leaves_of(const CoarseMesh& coarse_mesh, const HalvedCells& halved) {
  std::vector<Subcell> leaves;
  for (const Subcell& cell : all_coarse_cells(coarse_mesh))
    add_leaves(cell, coarse_mesh.dim(), halved, leaves);
  return leaves;
}

void add_ancestors(const std::vector<Subcell>& cells, HalvedCells& halved) {
  for (const Subcell& cell : cells) {
    Subcell ancestor = parent(cell);
    while (ancestor.size <= 1 && halved.insert(ancestor).second)
      ancestor = parent(ancestor);
  }
}

} // namespace pinncheck::mesh
