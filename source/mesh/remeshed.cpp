#include "mesh/remeshed.h"

#include "mesh/bounding_box.h"
#include "mesh/cell_shape.h"
#include "support/containers.h"

#include <limits>

namespace pinncheck::mesh {

double flatness_tolerance(const Mesh& mesh) {
  // Sixteen printed digits leave two roundings in each node, and a plane through three nodes carries theirs
  // some way beyond them.
  constexpr double relative_rounding = 32 * std::numeric_limits<double>::epsilon();
  const BoundingBox bounds = bounding_box_of(mesh.nodes);
  return relative_rounding * (bounds.diagonal() + length(bounds.centre()));
}

bool is_outline(const Mesh& mesh, const Face& face) {
  return bounds_a_region(mesh, face) || !face.groups.empty();
}

Point normal_through(const std::vector<Point>& points, int dim) {
  if (dim == 1)
    return {1, 0, 0};
  return cross(points[1] - points[0], dim == 2 ? Point(0, 0, 1) : points[2] - points[0]);
}

Mesh remeshed(const Mesh& original, const std::vector<Point>& nodes, std::vector<Cell> cells,
              const GroupsOfFace& groups_of_face) {
  Mesh mesh{.source = original.source,
            .dim = original.dim,
            .cells = std::move(cells),
            .regions = original.regions,
            .parts = original.parts,
            .warnings = original.warnings};

  std::map<std::vector<int>, int> face_by_nodes;
  std::vector<bool> is_used(nodes.size());
  for (int index = 0; index < count(mesh.cells); ++index) {
    Cell& cell = mesh.cells[index];
    cell.number = index + 1;
    for (const int node : cell.nodes)
      is_used[node] = true;
    for (const Corners corners : faces_of(cell, mesh.dim)) {
      const auto [entry, is_new] = face_by_nodes.try_emplace(nodes_at(cell, corners), count(mesh.faces));
      if (is_new)
        mesh.faces.push_back({.nodes = entry->first, .groups = groups_of_face(entry->first)});
      mesh.faces[entry->second].cells.push_back(index);
    }
  }

  std::vector<int> new_index(nodes.size());
  for (int node = 0; node < count(nodes); ++node) {
    new_index[node] = count(mesh.nodes);
    if (is_used[node])
      mesh.nodes.push_back(nodes[node]);
  }
  for (Cell& cell : mesh.cells)
    for (int& node : cell.nodes)
      node = new_index[node];
  for (Face& face : mesh.faces)
    for (int& node : face.nodes)
      node = new_index[node];
  return mesh;
}

} // namespace pinncheck::mesh
