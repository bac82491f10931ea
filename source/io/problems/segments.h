#pragma once

#include "expression/tape.h"
#include "mesh/interface.h"

namespace pinncheck::io {

/// In 2D, for interfaces that are all lines: each gets as its `points` the ends of the segment beyond which
/// `steps` do not change across it. Those across which nothing changes are left out. The many lines between
/// the cells of a Voronoi diagram then meet only at their ends, and the mesh generator need not cut each with
/// all others.
std::vector<mesh::Interface> clipped_to_changes(const std::vector<mesh::Interface>& lines, const Tape& steps,
                                                const mesh::BoundingBox& bounds);

/// About how many pairs of planes, or of such segments, cross each other.
int count_crossings(const std::vector<mesh::Interface>& interfaces);

} // namespace pinncheck::io
