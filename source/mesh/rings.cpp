#include "mesh/rings.h"

#include "mesh/cell_shape.h"

#include <algorithm>
#include <optional>

namespace pinncheck::mesh {
namespace {

/// Relative to the radius: two centres this near are one. Each was computed from three points of its arc.
constexpr double centre_tolerance = 1e-9;
/// Relative to the radius: ends of an edge whose radii differ by less lie on one circle. It is well above the
/// error of the centre.
constexpr double min_ring_width = 100 * centre_tolerance;
/// In radians about the centre. An edge that turns by less runs straight across the ring. One that turns by
/// more is far longer than the edges that the generator lays along a ring.
constexpr double min_angle = 1e-4;
constexpr double max_angle = 1;

/// For each node, the centres of the arcs that end there.
std::vector<std::set<Point>> arc_centres_by_node(const Mesh& mesh) {
  std::vector<std::set<Point>> centres(mesh.nodes.size());
  for (const Cell& cell : mesh.cells)
    for (const SphericalManifold& arc : cell.spherical_manifolds)
      for (const int node : nodes_at(cell, arc.corners))
        centres[node].insert(arc.centre);
  return centres;
}

/// The centre of the thin ring that the edge from `a` to `b` runs obliquely through, if there is one.
std::optional<Point> ring_centre(const Point& a, const Point& b, const std::set<Point>& centres_at_a,
                                 const std::set<Point>& centres_at_b) {
  for (const Point& centre : centres_at_a) {
    const double radius = length(a - centre);
    const double width = std::abs(length(b - centre) - radius);
    const double angle = std::atan2(length(cross(a - centre, b - centre)), dot(a - centre, b - centre));
    const bool is_concentric = std::ranges::any_of(
        centres_at_b, [&](const Point& other) { return length(centre - other) < centre_tolerance * radius; });
    const bool is_thin = width > min_ring_width * radius && width < thin_ring * radius;
    if (is_concentric && is_thin && angle > min_angle && angle < max_angle)
      return centre;
  }
  return std::nullopt;
}

} // namespace

void bend_within_rings(Mesh& mesh, const std::vector<Facet>& facets) {
  if (mesh.dim != 2)
    return;
  const std::vector<std::set<Point>> centres = arc_centres_by_node(mesh);
  std::set<std::vector<int>> on_interfaces;
  for (const Facet& facet : facets)
    on_interfaces.insert(facet.nodes);
  for (const Face& edge : mesh.faces) {
    if (bounds_a_region(mesh, edge) || on_interfaces.contains(edge.nodes))
      continue;
    const int from = edge.nodes[0];
    const int to = edge.nodes[1];
    const std::optional<Point> centre =
        ring_centre(mesh.nodes[from], mesh.nodes[to], centres[from], centres[to]);
    if (!centre)
      continue;
    for (const int index : edge.cells) {
      Cell& cell = mesh.cells[index];
      if (find_spherical_manifold(cell, edge.nodes) == nullptr)
        cell.spherical_manifolds.push_back({corners_at(cell, edge.nodes), *centre});
    }
  }
}

} // namespace pinncheck::mesh
