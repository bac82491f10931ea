#pragma once

#include "mesh/subcell.h"

#include <set>
#include <vector>

// A refinement of the coarse mesh as plain data, which every rank can hold whole.
namespace pinncheck::mesh {

/// The subcells that are halved. With each, its ancestors are too.
using HalvedCells = std::set<Subcell>;

/// The subcells that are left whole, coarse cell by coarse cell.
std::vector<Subcell> leaves_of(const CoarseMesh& coarse_mesh, const HalvedCells& halved);

/// Adds what must be halved to give these cells. For the cells of two meshes, that makes their overlay.
void add_ancestors(const std::vector<Subcell>& cells, HalvedCells& halved);

} // namespace pinncheck::mesh
