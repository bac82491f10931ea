#pragma once

#include "mesh/raw_mesh.h"

/// One reader for each format of mesh. Each takes the bytes of a file, and gives its nodes, elements and
/// groups, which `mesh::connect` has yet to check. What it cannot read gives an InputError that starts with
/// `source`, the file's name.
namespace pinncheck::io {

/// Gmsh 2.2 and 4.1, ASCII or binary. This needs the worker program (support/worker.h).
mesh::RawMesh read_msh(const std::string& bytes, const std::string& source);
/// I-DEAS universal files, as Salome and Gmsh write them too.
mesh::RawMesh read_unv(const std::string& bytes, const std::string& source);
/// Medit, ASCII. An element's reference number is its group.
mesh::RawMesh read_medit(const std::string& bytes, const std::string& source);
/// An unstructured grid in VTK's legacy format.
mesh::RawMesh read_vtk(const std::string& bytes, const std::string& source);
/// An unstructured grid in VTK's XML format.
mesh::RawMesh read_vtu(const std::string& bytes, const std::string& source);
/// XDMF. `source` must be the file's path, since its HDF5 or binary files lie beside it.
mesh::RawMesh read_xdmf(const std::string& bytes, const std::string& source);
/// Abaqus input with one meshed part. Element sets, node sets and surfaces are its groups.
mesh::RawMesh read_inp(const std::string& bytes, const std::string& source);

} // namespace pinncheck::io
