#include "mesh/rings.h"

#include "mesh/cell_shape.h"

#include <map>
#include <optional>
#include <set>

namespace pinncheck::mesh {
namespace {

/// Relative to the radius. The centres of arcs are worked out from three of their points.
constexpr double same_centre = 1e-9;
/// An edge that turns by less than this runs straight across the ring.
constexpr double least_angle = 1e-4;

/// For each node, the centres of the arcs that end there.
std::map<int, std::set<Point>> centres_at_nodes(const Mesh& mesh) {
  std::map<int, std::set<Point>> centres;
  for (const Cell& cell : mesh.cells)
    for (const SphericalManifold& round : cell.spherical_manifolds)
      for (const int node : nodes_at(cell, round.corners))
        centres[node].insert(round.centre);
  return centres;
}

/// The centre of the thin ring that the edge from `a` to `b` runs askew through, if there is one.
std::optional<Point> ring_about(const Point& a, const Point& b, const std::set<Point>& centres_at_a,
                                const std::set<Point>& centres_at_b) {
  for (const Point& centre : centres_at_a)
    for (const Point& other : centres_at_b) {
      const double radius = length(a - centre);
      const double gap = std::abs(length(b - centre) - radius);
      const double angle = std::atan2(length(cross(a - centre, b - centre)), dot(a - centre, b - centre));
      if (length(centre - other) < same_centre * radius && gap > 100 * same_centre * radius &&
          gap < thin_ring * radius && angle > least_angle && angle < 1)
        return centre;
    }
  return std::nullopt;
}

} // namespace

void bend_within_rings(Mesh& mesh, const std::vector<Facet>& facets) {
  if (mesh.dim != 2)
    return;
  std::map<int, std::set<Point>> centres = centres_at_nodes(mesh);
  std::set<std::vector<int>> fixed;
  for (const Facet& facet : facets)
    fixed.insert(facet.nodes);
  for (const Face& face : mesh.faces) {
    if (face.cells.size() != 2 || mesh.cells[face.cells[0]].groups != mesh.cells[face.cells[1]].groups ||
        fixed.contains(face.nodes))
      continue;
    const int a = face.nodes[0];
    const int b = face.nodes[1];
    const std::optional<Point> centre = ring_about(mesh.nodes[a], mesh.nodes[b], centres[a], centres[b]);
    if (!centre)
      continue;
    for (const int index : face.cells) {
      Cell& cell = mesh.cells[index];
      for (const Corners side : faces_of(cell, mesh.dim)) {
        const auto is_on_side = [&](const SphericalManifold& round) { return round.corners == side; };
        if (nodes_at(cell, side) == face.nodes &&
            std::none_of(cell.spherical_manifolds.begin(), cell.spherical_manifolds.end(), is_on_side))
          cell.spherical_manifolds.push_back({side, *centre});
      }
    }
  }
}

} // namespace pinncheck::mesh
