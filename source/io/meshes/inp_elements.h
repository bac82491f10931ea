#pragma once

#include "mesh/raw_mesh.h"

#include <optional>

/// Abaqus's library of elements.
namespace pinncheck::io {

/// Whether a type, such as "mass" or "springa", fills no space. Types are given in lower case.
bool is_abaqus_connector(const std::string& type);

/// The dimension and the number of nodes of a type such as "cps4r"; nothing if it is not supported.
std::optional<std::pair<int, int>> abaqus_shape(const std::string& type);

/// An element of a supported shape, whose nodes are in Abaqus's order.
mesh::Element from_abaqus(int dim, const std::vector<long long>& nodes);

/// The faces S1, S2, ... of an element, each as an element of its own.
std::vector<mesh::Element> abaqus_faces(const mesh::Element& element);

} // namespace pinncheck::io
