#pragma once

// The supported kinds of element. Every mesh reader translates its format's kinds and node orders to Gmsh's.

#include "mesh/mesh.h"

namespace pinncheck::mesh {

/// A point, line, triangle, quadrilateral, tetrahedron or hexahedron of first or second order.
struct ElementType {
  int dim = 0;
  /// The number of corners. They are the first nodes.
  int corners = 1;
  /// For each node, in Gmsh's order: the corners of the Cell that it is the centroid of. That is one corner
  /// for a vertex, two for the mid-node of an edge, and so on.
  std::vector<Corners> nodes = {};
};

/// The kind that Gmsh numbers `type`; null for any other, such as prisms, pyramids and orders above two.
const ElementType* element_type(int type);

/// The advice that ends each message about an element of another kind.
constexpr std::string_view supported_kinds =
    "Mesh with lines, triangles, quadrilaterals, tetrahedra or hexahedra of order 1 or 2.";

} // namespace pinncheck::mesh
