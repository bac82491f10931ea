#include "mesh/curved_faces.h"

#include "mesh/cell_shape.h"
#include "numerics/dense.h"
#include "support/containers.h"

#include <bit>
#include <fmt/format.h>
#include <numbers>

namespace pinncheck::mesh {
namespace {

/// A vertex, an edge or a face of a simplex, as its nodes in rising order.
using Entity = std::vector<int>;

/// The largest distance of a fitted edge or face from its interface, relative to the shortest edge of its
/// cells. A coarse cell is about a third as thick, so this stays well within the 1e-5 of
/// `interface_tolerance`.
constexpr double max_fitting_error = 1e-6;

/// The interior interpolation points of a degree on an edge or a face, in the reference cell. They are
/// Chebyshev's on an edge, and spread over a face as by Blyth and Pozrikidis, IMA J. Appl. Math. 71 (2006).
std::vector<Point> interpolation_points(const Cell& cell, int dim, Corners corners, int degree) {
  const std::vector<Point> vertices = reference_corners(cell, dim, corners);
  const auto chebyshev = [&](int k) { return (1 - std::cos(std::numbers::pi * k / degree)) / 2; };
  std::vector<Point> points;
  for (int i = 1; i < degree; ++i) {
    if (vertices.size() == 2) {
      points.push_back((1 - chebyshev(i)) * vertices[0] + chebyshev(i) * vertices[1]);
      continue;
    }
    for (int j = 1; i + j < degree; ++j) {
      const std::array<double, 3> weights{chebyshev(i), chebyshev(j), chebyshev(degree - i - j)};
      // Added to each weight, this makes their sum 1.
      const double correction = (1 - weights[0] - weights[1] - weights[2]) / 3;
      points.push_back((weights[0] + correction) * vertices[0] + (weights[1] + correction) * vertices[1] +
                       (weights[2] + correction) * vertices[2]);
    }
  }
  return points;
}

/// A basis of the polynomials of degree `curved_degree` on an edge or a face that vanish on its boundary,
/// with zero offsets. They are as many as the interpolation points.
std::vector<NodeOffset> bubble_basis(Corners corners) {
  const int n_corners = std::popcount(corners);
  // The bubble itself has the degree `n_corners`.
  const int max_power = curved_degree - n_corners;
  std::vector<NodeOffset> terms;
  for (int i = 0; i <= max_power; ++i) {
    const int max_second_power = n_corners == 2 ? 0 : max_power - i;
    for (int j = 0; j <= max_second_power; ++j)
      terms.push_back({.corners = corners, .powers = {i, j}});
  }
  return terms;
}

/// Fits vertices, then edges, then faces. Each is projected onto all the surfaces that it lies in, so an edge
/// where an interface meets the boundary stays on both.
class InterfaceFitter {
public:
  InterfaceFitter(Mesh& mesh, const std::vector<Facet>& facets, const std::vector<Interface>& interfaces)
      : mesh_(mesh), cells_at_node_(mesh.nodes.size()), constraints_at_node_(mesh.nodes.size()) {
    for (int cell = 0; cell < count(mesh.cells); ++cell)
      for (const int node : mesh.cells[cell].nodes)
        cells_at_node_[node].push_back(cell);
    // The boundary and the regions come first, so that they prevail over an interface that is tangent to
    // them.
    std::map<Entity, LevelSet> outlines;
    for (const Facet& facet : facets)
      if (interfaces[facet.interface].kind == Interface::Kind::outline)
        outlines.try_emplace(facet.nodes, interfaces[facet.interface].level);
    for (const Face& face : mesh.faces)
      if (bounds_a_region(mesh, face))
        add_constraint({face.nodes, outlines.contains(face.nodes) ? outlines.at(face.nodes)
                                                                  : surface_of(mesh, face).level});
    for (const Facet& facet : facets) {
      add_constraint({facet.nodes, interfaces[facet.interface].level});
      if (!interfaces[facet.interface].is_exact())
        mark_for_fitting(facet.nodes);
    }
  }

  bool run() {
    for (const Entity& vertex : to_fit_[0])
      mesh_.nodes[vertex[0]] = project(surfaces_through(vertex), mesh_.nodes[vertex[0]]);
    for (int dim = 1; dim <= 2; ++dim)
      for (const Entity& entity : to_fit_[dim])
        if (!fit(entity))
          return false;
    return true;
  }

  /// The farthest that a fitted edge or face was seen to lie from its surfaces.
  [[nodiscard]] double largest_gap() const { return largest_gap_; }

private:
  /// An entity that must lie on a surface, together with its edges and vertices.
  struct Constraint {
    Entity entity;
    LevelSet surface;
  };

  void add_constraint(const Constraint& constraint) {
    for (const int node : constraint.entity)
      constraints_at_node_[node].push_back(constraint);
  }

  /// Marks the entity with all its edges and vertices: each nonempty subset of its nodes.
  void mark_for_fitting(const Entity& entity) {
    for (Corners subset = 1; subset < 1U << entity.size(); ++subset) {
      Entity subentity;
      for (int k = 0; k < count(entity); ++k)
        if (has_corner(subset, k))
          subentity.push_back(entity[k]);
      to_fit_.at(subentity.size() - 1).insert(subentity);
    }
  }

  [[nodiscard]] std::vector<LevelSet> surfaces_through(const Entity& entity) const {
    std::vector<LevelSet> surfaces;
    for (const Constraint& constraint : constraints_at_node_[entity[0]])
      if (std::ranges::includes(constraint.entity, entity))
        surfaces.push_back(constraint.surface);
    return surfaces;
  }

  [[nodiscard]] std::vector<int> cells_containing(const Entity& entity) const {
    std::vector<int> cells = cells_at_node_[entity[0]];
    std::erase_if(cells, [&](int cell) {
      return std::popcount(corners_at(mesh_.cells[cell], entity)) < count(entity);
    });
    return cells;
  }

  /// Whether the entity lies in an arc (`n_corners` = 2) or in a piece of a sphere (`n_corners` = 3).
  [[nodiscard]] bool lies_in_spherical_manifold(const Entity& entity, int n_corners) const {
    for (const int cell : cells_containing(entity))
      for (const SphericalManifold& manifold : mesh_.cells[cell].spherical_manifolds)
        if (std::popcount(manifold.corners) == n_corners &&
            std::ranges::includes(nodes_at(mesh_.cells[cell], manifold.corners), entity))
          return true;
    return false;
  }

  /// The vectors from some points of an edge or a face, given in the reference cell of `cell`, to its
  /// surfaces.
  [[nodiscard]] std::vector<Point> gaps_at(int cell, const Entity& entity,
                                           const std::vector<Point>& references) const {
    const std::vector<LevelSet> surfaces = surfaces_through(entity);
    std::vector<Point> gaps;
    for (const Point& reference : references) {
      const Point x = position(mesh_, cell, reference);
      gaps.push_back(project(surfaces, x) - x);
    }
    return gaps;
  }

  /// The node offsets that close the gaps at the interpolation points.
  [[nodiscard]] std::vector<NodeOffset> interpolate_gaps(int cell, const Entity& entity) const {
    const Cell& shape = mesh_.cells[cell];
    const Corners corners = corners_at(shape, entity);
    std::vector<NodeOffset> terms = bubble_basis(corners);
    const std::vector<Point> references = interpolation_points(shape, mesh_.dim, corners, curved_degree);
    Table vandermonde(count(references), count(terms));
    for (int q = 0; q < count(references); ++q)
      for (int k = 0; k < count(terms); ++k)
        vandermonde[q][k] = node_offset_weight(shape, mesh_.dim, terms[k], references[q]);
    const std::vector<Point> gaps = gaps_at(cell, entity, references);
    for (int axis = 0; axis < mesh_.dim; ++axis) {
      std::vector<double> values;
      for (const Point& gap : gaps)
        values.push_back(gap[axis]);
      const std::vector<double> coefficients = solve_dense(vandermonde, values);
      for (int k = 0; k < count(terms); ++k)
        terms[k].offset[axis] = coefficients[k];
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

  /// Curves an edge or a face in all its cells. False if it then still misses its surfaces.
  bool fit(const Entity& entity) {
    // An arc or a piece of a sphere has its shape already.
    if (lies_in_spherical_manifold(entity, count(entity)))
      return true;
    // A piece of a sphere takes its shape from arcs alone. With another curve as an edge it would leave the
    // sphere.
    if (lies_in_spherical_manifold(entity, 3))
      return false;
    const std::vector<int> cells = cells_containing(entity);
    // A term's powers go by rising node, so it means the same in each cell. Only its corners differ.
    for (NodeOffset term : interpolate_gaps(cells[0], entity))
      for (const int cell : cells) {
        term.corners = corners_at(mesh_.cells[cell], entity);
        mesh_.cells[cell].node_offsets.push_back(term);
      }
    // The points of the next degree lie between those that were interpolated, where the error is largest.
    const Cell& first = mesh_.cells[cells[0]];
    const std::vector<Point> test_points =
        interpolation_points(first, mesh_.dim, corners_at(first, entity), curved_degree + 1);
    const double tolerance = max_fitting_error * shortest_edge(cells);
    for (const Point& gap : gaps_at(cells[0], entity, test_points)) {
      if (!(length(gap) <= tolerance))
        return false;
      largest_gap_ = std::max(largest_gap_, length(gap));
    }
    return true;
  }

  Mesh& mesh_;
  std::vector<std::vector<int>> cells_at_node_;
  std::vector<std::vector<Constraint>> constraints_at_node_;
  /// By dimension: the vertices, edges and faces that lie on interfaces that are not exact.
  std::array<std::set<Entity>, 3> to_fit_;
  double largest_gap_ = 0;
};

} // namespace

Interface surface_of(const Mesh& mesh, const Face& face) {
  const Point& first = mesh.nodes[face.nodes[0]];
  if (const SphericalManifold* manifold = find_spherical_manifold(mesh.cells[face.cells[0]], face.nodes)) {
    const Point radii = length(first - manifold->centre) * Point(1, 1, mesh.dim == 3 ? 1 : 0);
    return {.kind = Interface::Kind::sphere,
            .level = ellipsoid_about(manifold->centre, radii),
            .point = manifold->centre,
            .radii = radii};
  }
  // Below 3D, the unused axes complete the face's tangents.
  const Point first_tangent = mesh.dim > 1 ? mesh.nodes[face.nodes[1]] - first : Point(0, 1, 0);
  const Point second_tangent = mesh.dim > 2 ? mesh.nodes[face.nodes[2]] - first : Point(0, 0, 1);
  return plane_interface(first, unit(cross(first_tangent, second_tangent)));
}

bool bend_to_interfaces(Mesh& mesh, const std::vector<Facet>& facets,
                        const std::vector<Interface>& interfaces) {
  const auto is_exact = [&](const Facet& facet) { return interfaces[facet.interface].is_exact(); };
  if (std::ranges::all_of(facets, is_exact))
    return true;
  InterfaceFitter fitter(mesh, facets, interfaces);
  if (!fitter.run())
    return false;
  const auto is_on_outline = [&](const Facet& facet) {
    return interfaces[facet.interface].kind == Interface::Kind::outline;
  };
  if (std::ranges::any_of(facets, is_on_outline))
    mesh.warnings.push_back(
        fmt::format("{}: the cells follow the side of an ellipse or a cylinder to {:.0e} (measured). All "
                    "figures are for the domain that they fill.",
                    mesh.source, fitter.largest_gap()));
  return true;
}

} // namespace pinncheck::mesh
