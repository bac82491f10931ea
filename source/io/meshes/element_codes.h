#pragma once

#include "mesh/raw_mesh.h"

/// The numbers by which Gmsh and VTK name kinds of elements. A number in a name here counts the nodes of an
/// element of second order.
namespace pinncheck::io {

/// The values of `mesh::Element::type`.
namespace gmsh_code {
constexpr int point = 15;
constexpr int line = 1;
constexpr int triangle = 2;
constexpr int quadrilateral = 3;
constexpr int tetrahedron = 4;
constexpr int hexahedron = 5;
constexpr int line_3 = 8;
constexpr int triangle_6 = 9;
constexpr int quadrilateral_8 = 16;
constexpr int quadrilateral_9 = 10;
constexpr int tetrahedron_10 = 11;
constexpr int hexahedron_20 = 17;
constexpr int hexahedron_27 = 12;
/// No code of Gmsh. `mesh::connect` refuses such an element, and names it.
constexpr int unsupported = -1;
} // namespace gmsh_code

namespace vtk_code {
constexpr int vertex = 1;
constexpr int line = 3;
constexpr int triangle = 5;
constexpr int quadrilateral = 9;
constexpr int tetrahedron = 10;
constexpr int hexahedron = 12;
constexpr int line_3 = 21;
constexpr int triangle_6 = 22;
constexpr int quadrilateral_8 = 23;
constexpr int quadrilateral_9 = 28;
constexpr int tetrahedron_10 = 24;
constexpr int hexahedron_20 = 25;
constexpr int hexahedron_27 = 29;
/// A quadrilateral and a hexahedron with their nodes in lexicographic order.
constexpr int pixel = 8;
constexpr int voxel = 11;
/// These have any number of nodes.
constexpr int poly_vertex = 2;
constexpr int poly_line = 4;
constexpr int polygon = 7;
constexpr int lagrange_line = 68;
constexpr int lagrange_triangle = 69;
constexpr int lagrange_quadrilateral = 70;
constexpr int lagrange_tetrahedron = 71;
constexpr int lagrange_hexahedron = 72;
} // namespace vtk_code

/// How to turn an element of another format into Gmsh's.
struct ElementConversion {
  int gmsh_type = gmsh_code::unsupported;
  /// Gmsh's node k is node `order[k]` of the other format. Empty if the two agree.
  std::vector<int> order = {};

  [[nodiscard]] mesh::Element apply(const std::vector<long long>& nodes) const {
    return mesh::reordered({.type = gmsh_type, .nodes = nodes}, order);
  }
};

} // namespace pinncheck::io
