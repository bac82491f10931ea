#include "io/meshes/inp_elements.h"

#include "io/meshes/element_codes.h"
#include "io/meshes/vtk_grid.h"
#include "mesh/element_types.h"
#include "support/assertions.h"
#include "support/containers.h"

#include <regex>

namespace pinncheck::io {
namespace {

/// The supported shapes.
const std::map<AbaqusShape, int> vtk_types{{{1, 2}, vtk_code::line},
                                           {{1, 3}, vtk_code::line_3},
                                           {{2, 3}, vtk_code::triangle},
                                           {{2, 4}, vtk_code::quadrilateral},
                                           {{2, 6}, vtk_code::triangle_6},
                                           {{2, 8}, vtk_code::quadrilateral_8},
                                           {{2, 9}, vtk_code::quadrilateral_9},
                                           {{3, 4}, vtk_code::tetrahedron},
                                           {{3, 8}, vtk_code::hexahedron},
                                           {{3, 10}, vtk_code::tetrahedron_10},
                                           {{3, 20}, vtk_code::hexahedron_20},
                                           {{3, 27}, vtk_code::hexahedron_27}};

struct FaceTable {
  int gmsh_type = 0;
  /// For each of the faces S1, S2, ...: which corners of the element it has.
  std::vector<std::vector<int>> corners;
};

} // namespace

bool is_abaqus_connector(const std::string& type) {
  static const std::regex types(
      "mass|rotaryi|heatcap|spring[12a]|dashpot[12a]|conn[23]d2|dcoup[23]d|d?gap[a-z]*");
  return std::regex_match(type, types);
}

std::optional<AbaqusShape> abaqus_shape(const std::string& type) {
  // A name is a family, the number of nodes, and options: "c3d" "20" "r". There are two exceptions. A beam
  // has the dimension of space and then its order, as in "b32"; the cubic one has two nodes. Some shells end
  // in their five degrees of freedom, as in "s8r5".
  static const std::regex beam("(?:b|pipe)[23]([123])[a-z]*");
  static const std::regex shell_with_five_dofs("(?:s|stri)([4689])r?5");
  static const std::regex family_and_nodes("(.*[a-z])([0-9]{1,2})[a-z]*");
  static const std::regex solid_families(".*c3d|q3d|coh3d|gk3d|sc|css");
  static const std::regex line_families("t[23]d|.*c1d|r2d|rb[23]d|rax|f2d");
  // Infinite, cylindrical and Fourier elements do not have the shape that their nodes suggest.
  static const std::regex unsupported_families("a?cin.*|m?ccl|[cs]axa");
  std::smatch match;
  if (std::regex_match(type, match, beam))
    return AbaqusShape{.dim = 1, .n_nodes = match[1] == "2" ? 3 : 2};
  if (std::regex_match(type, match, shell_with_five_dofs))
    return AbaqusShape{.dim = 2, .n_nodes = std::stoi(match[1])};
  if (!std::regex_match(type, match, family_and_nodes))
    return std::nullopt;
  const std::string family = match[1];
  AbaqusShape shape{.dim = 2, .n_nodes = std::stoi(match[2])};
  if (std::regex_match(family, solid_families))
    shape.dim = 3;
  if (std::regex_match(family, line_families))
    shape.dim = 1;
  if (std::regex_match(family, unsupported_families) || !vtk_types.contains(shape))
    return std::nullopt;
  return shape;
}

mesh::Element from_abaqus(const AbaqusShape& shape, const std::vector<long long>& nodes) {
  PINNCHECK_ASSERT(count(nodes) == shape.n_nodes, "{} nodes for a shape with {}", nodes.size(),
                   shape.n_nodes);
  // Abaqus orders nodes as VTK does, but for the middle of a line, and the centres of a hexahedron and its
  // faces.
  const int vtk_type = vtk_types.at(shape);
  std::vector<int> vtk_order;
  if (vtk_type == vtk_code::line_3)
    vtk_order = {0, 2, 1};
  if (vtk_type == vtk_code::hexahedron_27)
    vtk_order = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13,
                 14, 15, 16, 17, 18, 19, 26, 24, 23, 25, 21, 22, 20};
  return from_vtk(vtk_type, mesh::reordered({.nodes = nodes}, vtk_order).nodes);
}

std::vector<mesh::Element> abaqus_faces(const mesh::Element& element) {
  // By the shape of the element's corners alone.
  static const std::map<AbaqusShape, FaceTable> tables{
      {{1, 2}, {gmsh_code::point, {{0}, {1}}}},
      {{2, 3}, {gmsh_code::line, {{0, 1}, {1, 2}, {2, 0}}}},
      {{2, 4}, {gmsh_code::line, {{0, 1}, {1, 2}, {2, 3}, {3, 0}}}},
      {{3, 4}, {gmsh_code::triangle, {{0, 1, 2}, {0, 3, 1}, {1, 3, 2}, {2, 3, 0}}}},
      {{3, 8},
       {gmsh_code::quadrilateral,
        {{0, 1, 2, 3}, {4, 7, 6, 5}, {0, 4, 5, 1}, {1, 5, 6, 2}, {2, 6, 7, 3}, {3, 7, 4, 0}}}}};
  const mesh::ElementType& type = *mesh::element_type(element.type);
  const FaceTable& table = tables.at({.dim = type.dim, .n_nodes = type.corners});
  std::vector<mesh::Element> faces;
  for (const std::vector<int>& corners : table.corners) {
    faces.push_back({.type = table.gmsh_type, .number = element.number});
    for (const int corner : corners)
      faces.back().nodes.push_back(element.nodes[corner]);
  }
  return faces;
}

} // namespace pinncheck::io
