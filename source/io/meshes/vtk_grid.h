#pragma once

#include "mesh/raw_mesh.h"

namespace pinncheck::io {

/// An array with a value for each element.
struct CellData {
  std::string name;
  std::vector<double> values;
  bool is_integer = false;
};

/// Whether a known writer keeps the groups in an array of this name.
bool names_groups(const std::string& name);

/// The array that a known writer keeps the groups in, or else the first of integers, with a warning if there
/// are others. Null if there is none with `elements` values.
const CellData* choose_groups(const std::vector<CellData>& arrays, int elements, const std::string& source,
                              std::vector<std::string>& warnings);

/// The arrays that both of VTK's formats hold.
struct VtkGrid {
  std::vector<double> points;
  std::vector<double> connectivity;
  /// Where each cell's nodes end in `connectivity`.
  std::vector<double> ends;
  std::vector<double> types;
  /// The cell data that may hold the groups, in the file's order.
  std::vector<CellData> labels;
};

mesh::RawMesh to_raw_mesh(const VtkGrid& grid, const std::string& source);

/// An element whose nodes are in VTK's order. An unknown `vtk_type` gives a negative type.
mesh::Element from_vtk(int vtk_type, const std::vector<long long>& nodes);

} // namespace pinncheck::io
