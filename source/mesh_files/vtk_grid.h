#pragma once

#include "mesh/raw_mesh.h"

namespace pinncheck {

/// The arrays that both of VTK's formats hold.
struct VtkGrid {
  std::vector<double> points;
  std::vector<double> connectivity;
  /// Where each cell's nodes end in `connectivity`.
  std::vector<double> ends;
  std::vector<double> types;
  /// The cell data of whole numbers, by name, in the file's order.
  std::vector<std::pair<std::string, std::vector<double>>> labels;
};

/// The groups come from the array that a known writer keeps them in, or else from the first.
RawMesh to_raw_mesh(const VtkGrid& grid, const std::string& source);

/// An element whose nodes are in VTK's order. An unknown `vtk_type` gives a negative type.
Element from_vtk(int vtk_type, const std::vector<long long>& nodes);

} // namespace pinncheck
