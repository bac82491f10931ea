#pragma once

#include "mesh/raw_mesh.h"

/// VTK's model of an unstructured grid, which the readers of its two formats share. XDMF and Abaqus borrow
/// its order of nodes, and XDMF also its way to keep groups: as an array with a number for each element.
namespace pinncheck::io {

/// An element whose nodes are in VTK's order. `vtk_type` is a `vtk_code`, or else the result has the type
/// `gmsh_code::unsupported`.
mesh::Element from_vtk(int vtk_type, const std::vector<long long>& nodes);

/// An array with a value for each element.
struct CellData {
  std::string name;
  std::vector<double> values;
  bool is_integer = false;
};

/// Whether a known writer keeps the groups in an array of this name.
bool is_group_array(const std::string& name);

/// The array that holds the groups, among those with `n_elements` values: one with a known name, or else the
/// first of integers. Adds a warning if that is a choice among several. Null if there is none.
const CellData* find_group_array(const std::vector<CellData>& arrays, int n_elements,
                                 const std::string& source, std::vector<std::string>& warnings);

/// The arrays as they were read, unchecked.
struct VtkGrid {
  /// x, y and z of each point in turn.
  std::vector<double> points;
  /// The indices of each cell's points, one cell after another.
  std::vector<double> connectivity;
  /// Where each cell ends in `connectivity`.
  std::vector<double> ends;
  /// The `vtk_code` of each cell.
  std::vector<double> types;
  /// In the file's order.
  std::vector<CellData> cell_data = {};
};

/// Nodes and elements are numbered from 0. Throws an InputError if the arrays do not fit together.
mesh::RawMesh to_raw_mesh(const VtkGrid& grid, const std::string& source);

} // namespace pinncheck::io
