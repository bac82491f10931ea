#pragma once

#include "mesh/raw_mesh.h"

#include <optional>

/// Abaqus's library of elements. The names of types are given in lower case, and must be short: they are
/// matched by std::regex, which recurses on each character.
namespace pinncheck::io {

/// Whether a type, such as "mass" or "springa", fills no space.
bool is_abaqus_connector(const std::string& type);

struct AbaqusShape {
  int dim = 0;
  int n_nodes = 0;

  auto operator<=>(const AbaqusShape&) const = default; // NOLINT(modernize-use-nullptr)
};

/// That of a type such as "cps4r"; nothing if it is not supported.
std::optional<AbaqusShape> abaqus_shape(const std::string& type);

/// An element of a shape that `abaqus_shape` gave. `nodes` are all its nodes, in Abaqus's order.
mesh::Element from_abaqus(const AbaqusShape& shape, const std::vector<long long>& nodes);

/// The faces S1, S2, ... of an element that `from_abaqus` gave. Each is an element of first order, with the
/// same number.
std::vector<mesh::Element> abaqus_faces(const mesh::Element& element);

} // namespace pinncheck::io
