#pragma once

#include "report/drawing.h"

/// The export of a drawing to ParaView.
namespace pinncheck::report {

/// Collective. The text of one VTU file for all ranks, on rank 0; the other ranks get an empty one. Each
/// active cell is one Lagrange cell of high order, and has points of its own, so that jumps show.
/// Numbers have single precision.
std::string to_vtu(const mesh::CoarseMesh& coarse_mesh, const Drawing& drawing);

/// A collection for ParaView: the time and the name of each VTU file.
std::string to_pvd(const std::vector<std::pair<double, std::string>>& frames);

} // namespace pinncheck::report
