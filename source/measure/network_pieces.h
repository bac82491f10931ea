#pragma once

// Where a network is sampled. Unlike the reference, it may have narrow peaks that no datum foretells.

#include "measure/integrate.h"

namespace pinncheck::measure {

/// Collective. The `pieces_of` some active cells, halved further in two kinds of places. Where a lean mesh
/// has replaced small cells, each of those still gets about ten points. And the pieces grow smaller towards
/// each of the `narrow_peaks`.
std::vector<Piece> network_pieces(const mesh::CoarseMesh& coarse_mesh,
                                  const std::vector<mesh::Subcell>& active_cells,
                                  const std::vector<Point>& narrow_peaks);

/// Whether a function with this maximum and this L2 norm has a peak that is narrower than the first pieces.
/// One search may then have found it, and another not.
bool has_narrow_peak(const mesh::CoarseMesh& coarse_mesh, double maximum, double l2_norm);

} // namespace pinncheck::measure
