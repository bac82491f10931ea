#include "io/meshes/vtk_grid.h"

#include "io/meshes/element_codes.h"
#include "io/meshes/words.h"
#include "support/containers.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::io {
namespace {

/// In lower case, and in the order of preference.
constexpr std::array group_array_names{"gmsh:physical", "cellentityids", "medit:ref",
                                       "materialid",    "cell_tags",     "name_to_read"};

/// A polygon with three nodes is a triangle, and so on. Any other type is returned as it is.
int with_fixed_nodes(int vtk_type, int n_nodes) {
  using namespace vtk_code;
  static const std::map<std::pair<int, int>, int> by_type_and_nodes{
      {{poly_vertex, 1}, vertex},
      {{poly_line, 2}, line},
      {{polygon, 3}, triangle},
      {{polygon, 4}, quadrilateral},
      {{lagrange_line, 2}, line},
      {{lagrange_line, 3}, line_3},
      {{lagrange_triangle, 3}, triangle},
      {{lagrange_triangle, 6}, triangle_6},
      {{lagrange_quadrilateral, 4}, quadrilateral},
      {{lagrange_quadrilateral, 9}, quadrilateral_9},
      {{lagrange_tetrahedron, 4}, tetrahedron},
      {{lagrange_tetrahedron, 10}, tetrahedron_10},
      {{lagrange_hexahedron, 8}, hexahedron}};
  const auto found = by_type_and_nodes.find({vtk_type, n_nodes});
  return found == by_type_and_nodes.end() ? vtk_type : found->second;
}

} // namespace

mesh::Element from_vtk(int vtk_type, const std::vector<long long>& nodes) {
  static const std::map<int, ElementConversion> conversions{
      {vtk_code::vertex, {gmsh_code::point}},
      {vtk_code::line, {gmsh_code::line}},
      {vtk_code::triangle, {gmsh_code::triangle}},
      {vtk_code::pixel, {gmsh_code::quadrilateral, {0, 1, 3, 2}}},
      {vtk_code::quadrilateral, {gmsh_code::quadrilateral}},
      {vtk_code::tetrahedron, {gmsh_code::tetrahedron}},
      {vtk_code::voxel, {gmsh_code::hexahedron, {0, 1, 3, 2, 4, 5, 7, 6}}},
      {vtk_code::hexahedron, {gmsh_code::hexahedron}},
      {vtk_code::line_3, {gmsh_code::line_3}},
      {vtk_code::triangle_6, {gmsh_code::triangle_6}},
      {vtk_code::quadrilateral_8, {gmsh_code::quadrilateral_8}},
      {vtk_code::quadrilateral_9, {gmsh_code::quadrilateral_9}},
      {vtk_code::tetrahedron_10, {gmsh_code::tetrahedron_10, {0, 1, 2, 3, 4, 5, 6, 7, 9, 8}}},
      {vtk_code::hexahedron_20,
       {gmsh_code::hexahedron_20, {0, 1, 2, 3, 4, 5, 6, 7, 8, 11, 16, 9, 17, 10, 18, 19, 12, 15, 13, 14}}},
      {vtk_code::hexahedron_27,
       {gmsh_code::hexahedron_27,
        {0, 1, 2, 3, 4, 5, 6, 7, 8, 11, 16, 9, 17, 10, 18, 19, 12, 15, 13, 14, 24, 22, 20, 21, 23, 25, 26}}}};
  const auto found = conversions.find(with_fixed_nodes(vtk_type, count(nodes)));
  if (found == conversions.end())
    return {.type = gmsh_code::unsupported, .nodes = nodes};
  return found->second.apply(nodes);
}

bool is_group_array(const std::string& name) {
  return contains(group_array_names, lower_case(name));
}

const CellData* find_group_array(const std::vector<CellData>& arrays, int n_elements,
                                 const std::string& source, std::vector<std::string>& warnings) {
  for (const std::string name : group_array_names)
    for (const CellData& array : arrays)
      if (lower_case(array.name) == name && count(array.values) == n_elements)
        return &array;
  std::vector<const CellData*> integer_arrays;
  std::vector<std::string> names;
  for (const CellData& array : arrays) {
    // Such as vtkGhostType and vtkOriginalCellIds.
    const bool is_internal = array.name.starts_with("vtk");
    if (array.is_integer && count(array.values) == n_elements && !is_internal) {
      integer_arrays.push_back(&array);
      names.push_back("'" + array.name + "'");
    }
  }
  if (integer_arrays.size() > 1)
    warnings.push_back(fmt::format("{}: of the cell data {}, the first gives the parts of the boundary and "
                                   "the regions. To use another, name it cell_tags.",
                                   source, joined(names)));
  return integer_arrays.empty() ? nullptr : integer_arrays[0];
}

mesh::RawMesh to_raw_mesh(const VtkGrid& grid, const std::string& source) {
  // Cell k runs from offsets[k] to offsets[k + 1].
  std::vector<long long> offsets{0};
  append(offsets, to_integers(grid.ends));
  if (grid.ends.size() != grid.types.size() || !std::ranges::is_sorted(offsets) ||
      offsets.back() != count(grid.connectivity))
    throw InputError(source +
                     ": the lists of cells are truncated or do not fit together. Export the mesh again.");

  mesh::RawMesh raw;
  for (int node = 0; node < count(grid.points) / 3; ++node)
    raw.nodes[node] = {grid.points[3 * node], grid.points[3 * node + 1], grid.points[3 * node + 2]};
  const CellData* groups = find_group_array(grid.cell_data, count(grid.types), source, raw.warnings);
  for (int cell = 0; cell < count(grid.types); ++cell) {
    const std::span nodes(grid.connectivity.begin() + offsets[cell],
                          grid.connectivity.begin() + offsets[cell + 1]);
    mesh::Element& element =
        raw.elements.emplace_back(from_vtk(to_integer(grid.types[cell]), to_integers(nodes)));
    element.number = cell;
    if (groups != nullptr && to_integer(groups->values[cell]) >= 0)
      element.groups = {to_integer(groups->values[cell])};
  }
  return raw;
}

} // namespace pinncheck::io
