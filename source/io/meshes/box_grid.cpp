#include "io/meshes/box_grid.h"

#include "io/meshes/element_codes.h"
#include "support/containers.h"

namespace pinncheck::io {
namespace {

using Index = std::array<int, 3>;
/// For each axis, the coordinates of the grid's planes. One beyond the dimension has the plane 0.
using Planes = std::array<std::vector<double>, 3>;

/// Nothing if an interface is not normal to an axis.
std::optional<Planes> planes_of(const mesh::BoundingBox& box,
                                const std::vector<mesh::Interface>& interfaces) {
  // Along the diagonal, at least. It is about what the generator makes.
  constexpr double min_cells = 5;
  std::array<std::set<double>, 3> cuts;
  for (const mesh::Interface& interface : interfaces) {
    const auto axis =
        std::ranges::max_element(interface.normal, {}, [](double entry) { return std::abs(entry); }) -
        interface.normal.begin();
    if (interface.kind != mesh::Interface::Kind::plane || std::ranges::count(interface.normal, 0.0) != 2)
      return std::nullopt;
    if (interface.point[axis] > box.lower[axis] && interface.point[axis] < box.upper[axis])
      cuts.at(axis).insert(interface.point[axis]);
  }
  Planes planes;
  for (int axis = 0; axis < 3; ++axis) {
    planes[axis] = {box.lower[axis]};
    cuts[axis].insert(box.upper[axis]);
    for (const double end : cuts[axis]) {
      const double start = planes[axis].back();
      const auto n_cells = static_cast<int>(std::ceil(min_cells * (end - start) / box.diagonal()));
      for (int k = 1; k <= n_cells; ++k)
        planes[axis].push_back(std::lerp(start, end, static_cast<double>(k) / n_cells));
    }
  }
  return planes;
}

long long node_number(const Planes& planes, const Index& index) {
  return 1 + index[0] + std::ssize(planes[0]) * (index[1] + std::ssize(planes[1]) * index[2]);
}

/// The line, quadrilateral or hexahedron that extends from a node along these axes.
mesh::Element element_at(const Planes& planes, const Index& first, const std::vector<int>& axes,
                         const std::vector<int>& groups) {
  constexpr std::array types{gmsh_code::line, gmsh_code::quadrilateral, gmsh_code::hexahedron};
  constexpr std::array<Index, 8> corners{
      {{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}, {0, 0, 1}, {1, 0, 1}, {1, 1, 1}, {0, 1, 1}}};
  mesh::Element element{.type = types.at(axes.size() - 1), .groups = groups};
  for (int corner = 0; corner < 1 << count(axes); ++corner) {
    Index index = first;
    for (int k = 0; k < count(axes); ++k)
      index.at(axes[k]) += corners.at(corner).at(k);
    element.nodes.push_back(node_number(planes, index));
  }
  return element;
}

/// Those of the side of the box on which this coordinate has this value.
std::vector<int> groups_of_side(const mesh::Mesh& mesh, int axis, double value) {
  return std::ranges::min(
             mesh.faces, {},
             [&](const mesh::Face& face) { return std::abs(mesh::centroid(mesh, face.nodes)[axis] - value); })
      .groups;
}

/// Adds a node, and the cell and the faces of the boundary whose lowest corner it is.
void add_node(const Planes& planes, const Index& index, const mesh::Mesh& unfitted, mesh::RawMesh& raw) {
  raw.nodes[node_number(planes, index)] = {planes[0][index[0]], planes[1][index[1]], planes[2][index[2]]};
  std::vector<int> open_axes;
  for (int axis = 0; axis < unfitted.dim; ++axis)
    if (index[axis] + 1 < count(planes[axis]))
      open_axes.push_back(axis);
  if (count(open_axes) == unfitted.dim)
    raw.elements.push_back(element_at(planes, index, open_axes, unfitted.cells[0].groups));
  for (int axis = 0; axis < unfitted.dim; ++axis) {
    std::vector<int> along = open_axes;
    std::erase(along, axis);
    const bool is_on_side = index[axis] == 0 || !contains(open_axes, axis);
    if (is_on_side && count(along) == unfitted.dim - 1)
      raw.elements.push_back(
          element_at(planes, index, along, groups_of_side(unfitted, axis, planes[axis][index[axis]])));
  }
}

} // namespace

std::optional<mesh::Mesh> box_grid(const Geometry& geometry, const mesh::Mesh& unfitted,
                                   const std::vector<mesh::Interface>& interfaces) {
  // With fewer, the generator is quick, and leaves out the pieces across which nothing changes.
  constexpr int min_interfaces = 16;
  const Solid& solid = geometry.solids[0];
  if (geometry.dim == 1 || geometry.solids.size() > 1 || solid.kind != Solid::Kind::box ||
      count(interfaces) < min_interfaces)
    return std::nullopt;
  const std::optional<Planes> planes = planes_of({solid.points[0], solid.points[1]}, interfaces);
  if (!planes)
    return std::nullopt;
  mesh::RawMesh raw;
  for (int k = 0; k < count((*planes)[2]); ++k)
    for (int j = 0; j < count((*planes)[1]); ++j)
      for (int i = 0; i < count((*planes)[0]); ++i)
        add_node(*planes, {i, j, k}, unfitted, raw);
  for (const auto& [id, name] : unfitted.regions)
    raw.group_names[{geometry.dim, id}] = name;
  for (const auto& [id, name] : unfitted.parts)
    raw.group_names[{geometry.dim - 1, id}] = name;
  return mesh::connect(raw, geometry.source);
}

} // namespace pinncheck::io
