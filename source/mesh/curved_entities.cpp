#include "mesh/curved_entities.h"

#include "mesh/cell_shape.h"
#include "support/containers.h"

#include <bit>

namespace pinncheck::mesh {

std::vector<std::vector<int>> curved_entities_of(const Cell& cell) {
  std::set<std::vector<int>> entities;
  for (const NodeOffset& term : cell.node_offsets)
    entities.insert(nodes_at(cell, term.corners));
  for (const SphericalManifold& manifold : cell.spherical_manifolds)
    entities.insert(nodes_at(cell, manifold.corners));
  return {entities.begin(), entities.end()};
}

void CurvedEntities::add(const Mesh& mesh, int cell) {
  // Of a one-sided difference. The tangents only judge shapes, for which four digits are ample.
  constexpr double step = 1e-4;
  const Cell& simplex = mesh.cells[cell];
  for (const std::vector<int>& nodes : curved_entities_of(simplex)) {
    const auto [entry, is_new] = terms_.try_emplace(nodes);
    if (!is_new)
      continue;
    const Corners corners = corners_at(simplex, nodes);
    for (const NodeOffset& term : simplex.node_offsets)
      if (term.corners == corners)
        entry->second.node_offsets.push_back(term);
    if (const SphericalManifold* manifold = find_spherical_manifold(simplex, nodes))
      entry->second.spherical_manifold = *manifold;
    if (nodes.size() > 2)
      continue;
    for (const auto& [from, to] : {std::pair(nodes[0], nodes[1]), std::pair(nodes[1], nodes[0])}) {
      const Point start = reference_centroid(simplex, mesh.dim, corners_at(simplex, {from}));
      const Point end = reference_centroid(simplex, mesh.dim, corners_at(simplex, {to}));
      tangents_[{from, to}] =
          (1 / step) * (position(mesh, cell, start + step * (end - start)) - mesh.nodes[from]);
    }
  }
}

std::optional<Point> CurvedEntities::tangent(int from, int to) const {
  const auto found = tangents_.find({from, to});
  return found == tangents_.end() ? std::nullopt : std::optional(found->second);
}

void CurvedEntities::bend(Cell& cell) const {
  if (terms_.empty())
    return;
  for (const int n_corners : {2, 3})
    for (Corners corners = 0; corners <= all_corners(cell); ++corners) {
      const auto found =
          std::popcount(corners) == n_corners ? terms_.find(nodes_at(cell, corners)) : terms_.end();
      if (found == terms_.end())
        continue;
      for (const NodeOffset& term : found->second.node_offsets)
        cell.node_offsets.push_back({.corners = corners, .offset = term.offset, .powers = term.powers});
      if (const std::optional<SphericalManifold>& manifold = found->second.spherical_manifold)
        cell.spherical_manifolds.push_back({corners, manifold->centre});
    }
}

} // namespace pinncheck::mesh
