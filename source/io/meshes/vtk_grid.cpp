#include "io/meshes/vtk_grid.h"

#include "io/meshes/words.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::io {
namespace {

/// In the order of preference.
constexpr std::array group_arrays{"gmsh:physical", "cellentityids", "medit:ref",
                                  "materialid",    "cell_tags",     "name_to_read"};

/// Polygons and Lagrange cells are the plain kinds again, where they have as many nodes.
int plain_type(int vtk_type, int nodes) {
  static const std::map<std::pair<int, int>, int> types{
      {{2, 1}, 1},   {{4, 2}, 3},  {{7, 3}, 5},   {{7, 4}, 9},   {{68, 2}, 3},   {{68, 3}, 21}, {{69, 3}, 5},
      {{69, 6}, 22}, {{70, 4}, 9}, {{70, 9}, 28}, {{71, 4}, 10}, {{71, 10}, 24}, {{72, 8}, 12}};
  const auto found = types.find({vtk_type, nodes});
  return found == types.end() ? vtk_type : found->second;
}

} // namespace

bool names_groups(const std::string& name) {
  return contains(group_arrays, lower_case(name));
}

const CellData* choose_groups(const std::vector<CellData>& arrays, int elements, const std::string& source,
                              std::vector<std::string>& warnings) {
  for (const std::string name : group_arrays)
    for (const CellData& array : arrays)
      if (lower_case(array.name) == name && count(array.values) == elements)
        return &array;
  std::vector<const CellData*> candidates;
  std::vector<std::string> names;
  for (const CellData& array : arrays)
    // VTK's own arrays, such as vtkGhostType and vtkOriginalCellIds, are its bookkeeping.
    if (array.is_integer && count(array.values) == elements && !array.name.starts_with("vtk")) {
      candidates.push_back(&array);
      names.push_back("'" + array.name + "'");
    }
  if (candidates.size() > 1)
    warnings.push_back(
        fmt::format("{}: of the cell data {}, the first gives the parts and regions. To use another, "
                    "name it cell_tags.",
                    source, joined(names)));
  return candidates.empty() ? nullptr : candidates[0];
}

mesh::Element from_vtk(int vtk_type, const std::vector<long long>& nodes) {
  // Gmsh's type, and where each of its nodes stands in VTK's list if that differs.
  static const std::map<int, std::pair<int, std::vector<int>>> types{
      {1, {15, {}}},
      {3, {1, {}}},
      {5, {2, {}}},
      {8, {3, {0, 1, 3, 2}}},
      {9, {3, {}}},
      {10, {4, {}}},
      {11, {5, {0, 1, 3, 2, 4, 5, 7, 6}}},
      {12, {5, {}}},
      {21, {8, {}}},
      {22, {9, {}}},
      {23, {16, {}}},
      {28, {10, {}}},
      {24, {11, {0, 1, 2, 3, 4, 5, 6, 7, 9, 8}}},
      {25, {17, {0, 1, 2, 3, 4, 5, 6, 7, 8, 11, 16, 9, 17, 10, 18, 19, 12, 15, 13, 14}}},
      {29, {12, {0,  1,  2,  3,  4,  5,  6,  7,  8,  11, 16, 9,  17, 10,
                 18, 19, 12, 15, 13, 14, 24, 22, 20, 21, 23, 25, 26}}}};
  const auto found = types.find(plain_type(vtk_type, count(nodes)));
  if (found == types.end())
    return {-1, nodes};
  const auto& [type, order] = found->second;
  return mesh::reordered({type, nodes}, order);
}

mesh::RawMesh to_raw_mesh(const VtkGrid& grid, const std::string& source) {
  const auto damaged = [&] {
    return InputError(source +
                      ": the lists of cells are truncated or do not fit together. Export the mesh again.");
  };
  const long long listed = grid.ends.empty() ? 0 : whole(grid.ends.back());
  if (grid.ends.size() != grid.types.size() || listed != count(grid.connectivity))
    throw damaged();
  mesh::RawMesh raw;
  for (std::size_t i = 0; i + 2 < grid.points.size(); i += 3)
    raw.nodes[static_cast<long long>(i / 3)] = {grid.points[i], grid.points[i + 1], grid.points[i + 2]};
  const CellData* groups = choose_groups(grid.labels, count(grid.types), source, raw.warnings);
  for (int cell = 0; cell < count(grid.types); ++cell) {
    const long long start = cell == 0 ? 0 : whole(grid.ends[cell - 1]);
    const long long end = whole(grid.ends[cell]);
    if (start < 0 || end < start || end > count(grid.connectivity))
      throw damaged();
    std::vector<long long> nodes;
    std::transform(grid.connectivity.begin() + start, grid.connectivity.begin() + end,
                   std::back_inserter(nodes), whole);
    mesh::Element& element =
        raw.elements.emplace_back(from_vtk(static_cast<int>(whole(grid.types[cell])), nodes));
    element.number = cell;
    if (groups != nullptr && whole(groups->values[cell]) >= 0)
      element.groups = {static_cast<int>(whole(groups->values[cell]))};
  }
  return raw;
}

} // namespace pinncheck::io
