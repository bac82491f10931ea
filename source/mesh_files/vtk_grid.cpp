#include "mesh_files/vtk_grid.h"

#include "support/errors.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck {
namespace {

const std::vector<double>* groups_of(const VtkGrid& grid) {
  for (const std::string name :
       {"gmsh:physical", "cellentityids", "medit:ref", "materialid", "cell_tags", ""})
    for (const auto& [own, values] : grid.labels)
      if ((name.empty() || lower_case(own) == name) && values.size() == grid.types.size())
        return &values;
  return nullptr;
}

long long whole(double value) {
  return std::abs(value) < 2e9 ? std::llround(value) : -1;
}

} // namespace

Element from_vtk(int vtk_type, const std::vector<long long>& nodes) {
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
  const auto found = types.find(vtk_type);
  if (found == types.end())
    return {-1, nodes};
  const auto& [type, order] = found->second;
  Element element{type, nodes};
  for (int k = 0; k < count(order) && order.size() == nodes.size(); ++k)
    element.nodes[k] = nodes[order[k]];
  return element;
}

RawMesh to_raw_mesh(const VtkGrid& grid, const std::string& source) {
  const auto damaged = [&] {
    return InputError(source +
                      ": the lists of cells are truncated or do not fit together. Export the mesh again.");
  };
  if (grid.ends.size() != grid.types.size())
    throw damaged();
  RawMesh raw;
  for (std::size_t i = 0; i + 2 < grid.points.size(); i += 3)
    raw.nodes[static_cast<long long>(i / 3)] = {grid.points[i], grid.points[i + 1], grid.points[i + 2]};
  const std::vector<double>* groups = groups_of(grid);
  for (int cell = 0; cell < count(grid.types); ++cell) {
    const long long start = cell == 0 ? 0 : whole(grid.ends[cell - 1]);
    const long long end = whole(grid.ends[cell]);
    if (end < start || end > count(grid.connectivity))
      throw damaged();
    std::vector<long long> nodes;
    std::transform(grid.connectivity.begin() + start, grid.connectivity.begin() + end,
                   std::back_inserter(nodes), whole);
    Element& element = raw.elements.emplace_back(from_vtk(static_cast<int>(whole(grid.types[cell])), nodes));
    element.number = cell;
    if (groups != nullptr && whole((*groups)[cell]) >= 0)
      element.groups = {static_cast<int>(whole((*groups)[cell]))};
  }
  return raw;
}

} // namespace pinncheck
