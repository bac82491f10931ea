#include "mesh/element_types.h"

namespace pinncheck::mesh {
namespace {

/// `corners` says which corner of the Cell each of Gmsh's nodes is. Gmsh goes round a quadrilateral, and a
/// Cell is lexicographic.
ElementType first_order(int dim, const std::vector<int>& corners) {
  ElementType type{.dim = dim, .corners = static_cast<int>(corners.size())};
  for (const int corner : corners)
    type.nodes.push_back(1U << corner);
  return type;
}

/// Each further node is given by the nodes, in Gmsh's order, that it is the centroid of.
ElementType with_mid_nodes(ElementType type, const std::vector<std::vector<int>>& mid_nodes) {
  for (const std::vector<int>& ends : mid_nodes) {
    Corners corners = 0;
    for (const int end : ends)
      corners |= type.nodes[end];
    type.nodes.push_back(corners);
  }
  return type;
}

std::map<int, ElementType> types_by_gmsh_number() {
  const ElementType line = first_order(1, {0, 1});
  const ElementType triangle = first_order(2, {0, 1, 2});
  const ElementType quadrilateral = first_order(2, {0, 1, 3, 2});
  const ElementType tetrahedron = first_order(3, {0, 1, 2, 3});
  const ElementType hexahedron = first_order(3, {0, 1, 3, 2, 4, 5, 7, 6});
  const ElementType quadrilateral8 = with_mid_nodes(quadrilateral, {{0, 1}, {1, 2}, {2, 3}, {3, 0}});
  const ElementType hexahedron20 = with_mid_nodes(
      hexahedron,
      {{0, 1}, {0, 3}, {0, 4}, {1, 2}, {1, 5}, {2, 3}, {2, 6}, {3, 7}, {4, 5}, {4, 7}, {5, 6}, {6, 7}});
  const ElementType hexahedron26 = with_mid_nodes(
      hexahedron20, {{0, 1, 2, 3}, {0, 1, 5, 4}, {0, 3, 7, 4}, {1, 2, 6, 5}, {2, 3, 7, 6}, {4, 5, 6, 7}});
  return {{1, line},
          {2, triangle},
          {3, quadrilateral},
          {4, tetrahedron},
          {5, hexahedron},
          {8, with_mid_nodes(line, {{0, 1}})},
          {9, with_mid_nodes(triangle, {{0, 1}, {1, 2}, {2, 0}})},
          {10, with_mid_nodes(quadrilateral8, {{0, 1, 2, 3}})},
          {11, with_mid_nodes(tetrahedron, {{0, 1}, {1, 2}, {2, 0}, {3, 0}, {3, 2}, {3, 1}})},
          {12, with_mid_nodes(hexahedron26, {{0, 1, 2, 3, 4, 5, 6, 7}})},
          {15, first_order(0, {0})},
          {16, quadrilateral8},
          {17, hexahedron20}};
}

} // namespace

const ElementType* element_type(int type) {
  static const std::map<int, ElementType> types = types_by_gmsh_number();
  const auto found = types.find(type);
  return found == types.end() ? nullptr : &found->second;
}

} // namespace pinncheck::mesh
