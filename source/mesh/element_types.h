#pragma once

#include "mesh/mesh.h"

namespace pinncheck::mesh {

/// A kind of element of first or second order.
struct ElementType {
  int dim = 0;
  int corners = 1;
  /// For each node, in Gmsh's order: the corners that it is the middle of.
  std::vector<Corners> nodes = {};
};

/// The kind that Gmsh numbers `type`; null for prisms, pyramids and orders above two.
const ElementType* element_type(int type);

/// The mend that ends each message about an element of another kind.
constexpr std::string_view supported_kinds =
    "Mesh with lines, triangles, quadrilaterals, tetrahedra or hexahedra of order 1 or 2.";

} // namespace pinncheck::mesh
