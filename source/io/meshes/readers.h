#pragma once

#include "mesh/raw_mesh.h"

/// Each reads the bytes of one format. `source` names the file in messages.
namespace pinncheck::io {

/// Gmsh 2.2 and 4.1, ASCII or binary.
mesh::RawMesh read_msh(const std::string& bytes, const std::string& source);
/// I-DEAS universal files, as Salome and Gmsh write them too.
mesh::RawMesh read_unv(const std::string& bytes, const std::string& source);
/// Medit. An element's reference is its group.
mesh::RawMesh read_medit(const std::string& bytes, const std::string& source);
/// An unstructured grid in VTK's legacy format, or in its XML format.
mesh::RawMesh read_vtk(const std::string& bytes, const std::string& source);
mesh::RawMesh read_vtu(const std::string& bytes, const std::string& source);
/// XDMF. `source` is also its path, beside which its HDF5 or binary files lie.
mesh::RawMesh read_xdmf(const std::string& bytes, const std::string& source);
/// Abaqus input with one meshed part. Element sets, node sets and surfaces are its groups.
mesh::RawMesh read_inp(const std::string& bytes, const std::string& source);

} // namespace pinncheck::io
