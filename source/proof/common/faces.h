#pragma once

/// Lists of faces that several theorems loop over, and what lies beyond a face.

#include "enclosure/prism.h"
#include "fem/piecewise.h"
#include "problem/problem.h"

namespace pinncheck::proof {

/// Whether a face of a subcell lies on the boundary of the domain.
bool is_on_boundary(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& face);

/// The subcells or subfaces, during the whole interval if the problem has time.
enclosure::Prisms at_all_times(const problem::Problem& problem, const mesh::CellsOrFaces& subcells);

/// What stands for `cells`, which must fill the domain, in a norm. Nothing in a system of ODEs depends on the
/// position, so there it is the left end of the unit interval; otherwise it is the cells themselves.
mesh::CellsOrFaces as_domain(const problem::Problem& problem, const std::vector<mesh::Subcell>& cells);

/// The ids of the regions that a coarse cell belongs to.
const std::vector<int>& regions_of(const mesh::CoarseMesh& coarse_mesh, int coarse_cell);
/// Those of the coarse cell beyond `face`, which must lie in an interior or periodic face of its coarse cell.
const std::vector<int>& regions_beyond(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& face);

/// A face between two active cells, which are given by their indices. It is the whole of `face` of `cell`.
/// At a hanging node it is only a part of `neighbour_face`.
struct InteriorFace {
  int cell = 0;
  mesh::LocalFace face;
  int neighbour = 0;
  mesh::LocalFace neighbour_face;
};

/// Every interior face once, seen from the smaller of its two cells, and by rising `cell`. Between cells of
/// one size, it is seen from that with the larger of `priorities`, which has an entry for each cell.
/// `active_cells` must cover the whole domain.
std::vector<InteriorFace> interior_faces(const mesh::CoarseMesh& coarse_mesh,
                                         const std::vector<mesh::Subcell>& active_cells,
                                         const std::vector<double>& priorities);

} // namespace pinncheck::proof
