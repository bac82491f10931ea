#include "io/meshes/inp_elements.h"

#include "io/meshes/vtk_grid.h"
#include "mesh/element_types.h"
#include "support/containers.h"

#include <regex>

namespace pinncheck::io {
namespace {

/// By dimension and number of nodes.
const std::map<std::pair<int, int>, int> vtk_types{{{1, 2}, 3},  {{1, 3}, 21},  {{2, 3}, 5},   {{2, 4}, 9},
                                                   {{2, 6}, 22}, {{2, 8}, 23},  {{2, 9}, 28},  {{3, 4}, 10},
                                                   {{3, 8}, 12}, {{3, 10}, 24}, {{3, 20}, 25}, {{3, 27}, 29}};

} // namespace

bool is_abaqus_connector(const std::string& type) {
  static const std::regex types(
      "mass|rotaryi|heatcap|spring[12a]|dashpot[12a]|conn[23]d2|dcoup[23]d|d?gap[a-z]*");
  return std::regex_match(type, types);
}

std::optional<std::pair<int, int>> abaqus_shape(const std::string& type) {
  // A name is a family, a number and options. The number counts the nodes, but for beams and a few shells.
  static const std::regex beams("(?:b|pipe)[23]([123])[a-z]*");
  static const std::regex five_freedoms("(?:s|stri)([4689])r?5");
  static const std::regex general("(.*[a-z])([0-9]{1,2})[a-z]*");
  static const std::regex solids(".*c3d|q3d|coh3d|gk3d|sc|css");
  static const std::regex lines("t[23]d|.*c1d|r2d|rb[23]d|rax|f2d");
  // Infinite, cylindrical and Fourier elements do not have the shape that their nodes suggest.
  static const std::regex others("a?cin.*|m?ccl|[cs]axa");
  std::smatch match;
  if (std::regex_match(type, match, beams))
    return std::pair{1, match[1] == "2" ? 3 : 2};
  if (std::regex_match(type, match, five_freedoms))
    return std::pair{2, std::stoi(match[1])};
  if (!std::regex_match(type, match, general) || std::regex_match(match.str(1), others))
    return std::nullopt;
  std::pair shape{2, std::stoi(match[2])};
  if (std::regex_match(match.str(1), solids))
    shape.first = 3;
  if (std::regex_match(match.str(1), lines))
    shape.first = 1;
  if (!vtk_types.contains(shape))
    return std::nullopt;
  return shape;
}

mesh::Element from_abaqus(int dim, const std::vector<long long>& nodes) {
  // Abaqus orders nodes as VTK does, but for the middle of a line, and the centres of a hexahedron.
  mesh::Element listed{0, nodes};
  if (dim == 1 && nodes.size() == 3)
    listed = mesh::reordered(listed, {0, 2, 1});
  if (nodes.size() == 27)
    listed = mesh::reordered(listed, {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13,
                                      14, 15, 16, 17, 18, 19, 26, 24, 23, 25, 21, 22, 20});
  return from_vtk(vtk_types.at({dim, count(nodes)}), listed.nodes);
}

std::vector<mesh::Element> abaqus_faces(const mesh::Element& element) {
  // By dimension and number of corners: Gmsh's type of the faces, and their corners.
  static const std::map<std::pair<int, int>, std::pair<int, std::vector<std::vector<int>>>> shapes{
      {{1, 2}, {15, {{0}, {1}}}},
      {{2, 3}, {1, {{0, 1}, {1, 2}, {2, 0}}}},
      {{2, 4}, {1, {{0, 1}, {1, 2}, {2, 3}, {3, 0}}}},
      {{3, 4}, {2, {{0, 1, 2}, {0, 3, 1}, {1, 3, 2}, {2, 3, 0}}}},
      {{3, 8}, {3, {{0, 1, 2, 3}, {4, 7, 6, 5}, {0, 4, 5, 1}, {1, 5, 6, 2}, {2, 6, 7, 3}, {3, 7, 4, 0}}}}};
  const mesh::ElementType& type = *mesh::element_type(element.type);
  const auto& [face_type, sides] = shapes.at({type.dim, type.corners});
  std::vector<mesh::Element> faces;
  for (const std::vector<int>& side : sides) {
    faces.push_back({.type = face_type, .number = element.number});
    for (const int corner : side)
      faces.back().nodes.push_back(element.nodes[corner]);
  }
  return faces;
}

} // namespace pinncheck::io
