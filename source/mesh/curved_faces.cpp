#include "mesh/curved_faces.h"

#include "mesh/cell_shape.h"
#include "numerics/dense.h"
#include "support/containers.h"

#include <bit>
#include <numbers>

namespace pinncheck::mesh {
namespace {

/// Nodes in rising order: a vertex, an edge or a face.
using Nodes = std::vector<int>;

/// The misfit that is allowed, relative to the shortest edge of the cell. A box is about a third as thick, so
/// this keeps the interface well within the 1e-5 of `interface_tolerance`.
constexpr double allowed_misfit = 1e-6;

bool includes(const Nodes& whole, const Nodes& part) {
  return std::includes(whole.begin(), whole.end(), part.begin(), part.end());
}

Corners corners_of(const Cell& cell, const Nodes& nodes) {
  Corners corners = 0;
  for (int corner = 0; corner < count(cell.nodes); ++corner)
    if (contains(nodes, cell.nodes[corner]))
      corners |= 1U << corner;
  return corners;
}

/// In the reference cell: the inner interpolation points of a degree on an edge or a face. They are
/// Chebyshev's on an edge, and spread over a face as by Blyth and Pozrikidis, IMA J. Appl. Math. 71 (2006).
std::vector<Point> lattice(const Cell& cell, int dim, Corners corners, int degree) {
  std::vector<Point> vertices;
  for (int corner = 0; corner <= dim; ++corner)
    if (((corners >> corner) & 1U) != 0)
      vertices.push_back(reference_middle(cell, dim, 1U << corner));
  const auto node = [&](int k) { return (1 - std::cos(std::numbers::pi * k / degree)) / 2; };
  std::vector<Point> points;
  for (int i = 1; i < degree; ++i) {
    if (vertices.size() == 2) {
      points.push_back((1 - node(i)) * vertices[0] + node(i) * vertices[1]);
      continue;
    }
    for (int j = 1; i + j < degree; ++j) {
      const std::array<double, 3> v{node(i), node(j), node(degree - i - j)};
      const double rest = (1 - v[0] - v[1] - v[2]) / 3;
      points.push_back((v[0] + rest) * vertices[0] + (v[1] + rest) * vertices[1] +
                       (v[2] + rest) * vertices[2]);
    }
  }
  return points;
}

/// The terms that vanish on the outline of an edge or a face, with no shift yet. They are as many as the
/// points.
std::vector<NodeOffset> bubbles(Corners corners) {
  const int size = std::popcount(corners);
  std::vector<NodeOffset> terms;
  for (int i = 0; i + size <= curved_degree; ++i) {
    const int highest = size == 2 ? 0 : curved_degree - size - i;
    for (int j = 0; j <= highest; ++j)
      terms.push_back({corners, {}, {i, j}});
  }
  return terms;
}

class Bender {
public:
  Bender(Mesh& mesh, const std::vector<Facet>& facets, const std::vector<Interface>& interfaces)
      : mesh_(mesh), cells_at_(mesh.nodes.size()), surfaces_at_(mesh.nodes.size()) {
    for (int cell = 0; cell < count(mesh.cells); ++cell)
      for (const int node : mesh.cells[cell].nodes)
        cells_at_[node].push_back(cell);
    // The boundary and the regions come first, so that they prevail in a projection.
    for (const Face& face : mesh.faces)
      if (face.cells.size() == 1 || mesh.cells[face.cells[0]].groups != mesh.cells[face.cells[1]].groups)
        add_surface(face.nodes, surface_of(face));
    for (const Facet& facet : facets) {
      add_surface(facet.nodes, interfaces[facet.interface].level);
      if (!interfaces[facet.interface].is_exact())
        add_parts(facet.nodes);
    }
  }

  bool run() {
    for (const Nodes& vertex : parts_[0])
      mesh_.nodes[vertex[0]] = project(surfaces_through(vertex), mesh_.nodes[vertex[0]]);
    // A face starts from the shape that its edges give it.
    for (const auto& edges_or_faces : {parts_[1], parts_[2]})
      for (const Nodes& nodes : edges_or_faces)
        if (!bend(nodes))
          return false;
    return true;
  }

private:
  struct Surface {
    Nodes nodes;
    LevelSet level;
  };

  [[nodiscard]] LevelSet surface_of(const Face& face) const {
    const Point& first = mesh_.nodes[face.nodes[0]];
    const Cell& cell = mesh_.cells[face.cells[0]];
    for (const SphericalManifold& round : cell.spherical_manifolds)
      if (nodes_at(cell, round.corners) == face.nodes)
        return ellipsoid_about(round.centre, length(first - round.centre) * Point(1, 1, 1));
    const Point second = mesh_.dim == 3 ? mesh_.nodes[face.nodes[2]] - first : Point(0, 0, 1);
    return plane_through(first, unit(cross(mesh_.nodes[face.nodes[1]] - first, second)));
  }

  void add_surface(const Nodes& nodes, const LevelSet& level) {
    for (const int node : nodes)
      surfaces_at_[node].push_back({nodes, level});
  }

  void add_parts(const Nodes& nodes) {
    for (unsigned subset = 1; subset < 1U << nodes.size(); ++subset) {
      Nodes part;
      for (int k = 0; k < count(nodes); ++k)
        if (((subset >> k) & 1U) != 0)
          part.push_back(nodes[k]);
      parts_.at(part.size() - 1).insert(part);
    }
  }

  [[nodiscard]] std::vector<LevelSet> surfaces_through(const Nodes& nodes) const {
    std::vector<LevelSet> levels;
    for (const Surface& surface : surfaces_at_[nodes[0]])
      if (includes(surface.nodes, nodes))
        levels.push_back(surface.level);
    return levels;
  }

  [[nodiscard]] std::vector<int> cells_round(const Nodes& nodes) const {
    std::vector<int> cells = cells_at_[nodes[0]];
    std::erase_if(cells, [&](int cell) { return !includes(nodes_at(mesh_.cells[cell], ~0U), nodes); });
    return cells;
  }

  /// Whether these nodes belong to an arc or a piece of a sphere that has `size` nodes.
  [[nodiscard]] bool lies_on_round(const Nodes& nodes, int size) const {
    for (const int cell : cells_round(nodes))
      for (const SphericalManifold& round : mesh_.cells[cell].spherical_manifolds)
        if (std::popcount(round.corners) == size &&
            includes(nodes_at(mesh_.cells[cell], round.corners), nodes))
          return true;
    return false;
  }

  /// How far the surfaces lie from a cell's edge or face, at these points of it.
  [[nodiscard]] std::vector<Point> gaps(int cell, const Nodes& nodes,
                                        const std::vector<Point>& points) const {
    const std::vector<LevelSet> surfaces = surfaces_through(nodes);
    std::vector<Point> result;
    for (const Point& reference : points) {
      const Point x = position(mesh_, cell, reference);
      result.push_back(project(surfaces, x) - x);
    }
    return result;
  }

  [[nodiscard]] std::vector<NodeOffset> interpolate_gaps(int index, const Nodes& nodes) const {
    const Cell& cell = mesh_.cells[index];
    std::vector<NodeOffset> terms = bubbles(corners_of(cell, nodes));
    const std::vector<Point> points = lattice(cell, mesh_.dim, terms[0].corners, curved_degree);
    Table matrix(count(points), count(terms));
    for (int q = 0; q < count(points); ++q)
      for (int k = 0; k < count(terms); ++k)
        matrix[q][k] = node_offset_weight(cell, mesh_.dim, terms[k], points[q]);
    const std::vector<Point> wanted = gaps(index, nodes, points);
    for (int axis = 0; axis < mesh_.dim; ++axis) {
      std::vector<double> right;
      for (const Point& gap : wanted)
        right.push_back(gap[axis]);
      const std::vector<double> shifts = solve_dense(matrix, right);
      for (int k = 0; k < count(terms); ++k)
        terms[k].offset[axis] = shifts[k];
    }
    return terms;
  }

  [[nodiscard]] double shortest_edge(const std::vector<int>& cells) const {
    double shortest = HUGE_VAL;
    for (const int cell : cells)
      for (const int from : mesh_.cells[cell].nodes)
        for (const int to : mesh_.cells[cell].nodes)
          if (from < to)
            shortest = std::min(shortest, length(mesh_.nodes[to] - mesh_.nodes[from]));
    return shortest;
  }

  bool bend(const Nodes& nodes) {
    if (lies_on_round(nodes, count(nodes)))
      return true;
    // A piece of a sphere takes its shape from arcs alone, and would leave the sphere.
    if (lies_on_round(nodes, 3))
      return false;
    const std::vector<int> cells = cells_round(nodes);
    for (NodeOffset term : interpolate_gaps(cells[0], nodes))
      for (const int cell : cells) {
        term.corners = corners_of(mesh_.cells[cell], nodes);
        mesh_.cells[cell].node_offsets.push_back(term);
      }
    const Cell& cell = mesh_.cells[cells[0]];
    const std::vector<Point> misfits =
        gaps(cells[0], nodes, lattice(cell, mesh_.dim, corners_of(cell, nodes), curved_degree + 1));
    const double allowed = allowed_misfit * shortest_edge(cells);
    return std::all_of(misfits.begin(), misfits.end(), [&](const Point& m) { return length(m) <= allowed; });
  }

  Mesh& mesh_;
  /// By node.
  std::vector<std::vector<int>> cells_at_;
  std::vector<std::vector<Surface>> surfaces_at_;
  /// The vertices, edges and faces that lie on curved interfaces.
  std::array<std::set<Nodes>, 3> parts_;
};

} // namespace

bool bend_to_interfaces(Mesh& mesh, const std::vector<Facet>& facets,
                        const std::vector<Interface>& interfaces) {
  const auto is_exact = [&](const Facet& facet) { return interfaces[facet.interface].is_exact(); };
  return std::all_of(facets.begin(), facets.end(), is_exact) || Bender(mesh, facets, interfaces).run();
}

} // namespace pinncheck::mesh
