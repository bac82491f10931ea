#include "mesh/locate.h"

#include "mesh/mapped_points.h"
#include "mesh/search_tree.h"
#include "numerics/polynomial_at_point.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::mesh {
namespace {

/// Per axis, the points that stand for a curved cell or face in a bounding box. An arc reaches beyond them by
/// at most about 1/16 of its height over its chord.
constexpr int n_curved_points = 5;

/// A box that holds the coarse cell and all points within `tolerance` of it.
BoundingBox search_bounds(const CoarseMesh& coarse_mesh, const Subcell& cell, double tolerance) {
  if (!coarse_mesh.cells[cell.coarse_cell].is_curved())
    return bounding_box_of(mapped_quadrature(coarse_mesh, cell, uniform(2)).x).widened(tolerance);
  // Relative to the longest edge: ample for what a curved face reaches beyond the points.
  constexpr double curvature_margin = 0.125;
  return bounding_box_of(mapped_quadrature(coarse_mesh, cell, uniform(n_curved_points)).x)
      .widened(tolerance + curvature_margin * longest_edge(coarse_mesh, cell));
}

struct Approach {
  Point unit_point;
  /// In physical space.
  double distance = 0;
};

/// Inverts a coarse cell's mapping by Newton's method, with each iterate clamped to the unit cell. If `x`
/// lies outside, it ends at a point of the cell's boundary near `x`.
Approach approach_in_cell(const CoarseMesh& coarse_mesh, int cell, const Point& x) {
  // A step of some tens of roundings means convergence. That takes a few steps, and the cap ends a cycle.
  constexpr double converged_step = 1e-14;
  constexpr double rounding = 2 * std::numeric_limits<double>::epsilon();
  constexpr int max_steps = 30;
  const int dim = coarse_mesh.dim();
  const Polynomial& mapping = coarse_mesh.cells[cell].mapping;
  Point t;
  std::fill_n(t.begin(), dim, 0.5);
  for (int step = 0;; ++step) {
    const BasisAtPoint basis(dim, mapping.degree, t);
    Point residual;
    // Unit vectors complete the Jacobian to 3 x 3, for Cramer's rule.
    std::array<Point, 3> tangents{Point(1, 0, 0), Point(0, 1, 0), Point(0, 0, 1)};
    for (int i = 0; i < dim; ++i) {
      residual[i] = x[i] - basis.value(mapping, i);
      for (int axis = 0; axis < dim; ++axis)
        tangents[axis][i] = basis.derivative(mapping, i, axis);
    }
    Point next = t;
    for (int axis = 0; axis < dim; ++axis) {
      const Point cofactors = cross(tangents[(axis + 1) % 3], tangents[(axis + 2) % 3]);
      next[axis] = std::clamp(t[axis] + dot(cofactors, residual) / dot(cofactors, tangents[axis]), 0.0, 1.0);
    }
    // In a thin cell, rounding in the residual makes longer steps than that.
    const bool is_at_rounding = length(residual) <= rounding * length(x);
    if (length(next - t) < converged_step || is_at_rounding || step == max_steps)
      return {next, length(residual)};
    t = next;
  }
}

/// Of `cells`, the one that comes nearest to `x`, if it comes within `tolerance`.
std::optional<Location> nearest_location(const CoarseMesh& coarse_mesh, const std::vector<int>& cells,
                                         const Point& x, double tolerance) {
  // Relative to the tolerance. This distance is only rounding, so no further cell need be tried.
  constexpr double exact_hit = 1e-8;
  std::optional<Location> nearest;
  double min_distance = tolerance;
  for (const int cell : cells) {
    const Approach approach = approach_in_cell(coarse_mesh, cell, x);
    if (approach.distance < min_distance) {
      min_distance = approach.distance;
      nearest = {cell, approach.unit_point};
    }
    if (min_distance < exact_hit * tolerance)
      break;
  }
  return nearest;
}

} // namespace

Locator locator_of(const CoarseMesh& coarse_mesh) {
  const double tolerance = six_digit_rounding * diameter(coarse_mesh.input);
  std::vector<BoundingBox> bounds;
  for (const Subcell& cell : all_coarse_cells(coarse_mesh))
    bounds.push_back(search_bounds(coarse_mesh, cell, tolerance));
  return [&coarse_mesh, tolerance, tree = std::make_shared<const SearchTree>(bounds)](const Point& x) {
    return nearest_location(coarse_mesh, tree->intersecting({x, x}), x, tolerance);
  };
}

std::vector<std::optional<Location>> locate(const CoarseMesh& coarse_mesh, const std::vector<Point>& points) {
  const Locator location_of = locator_of(coarse_mesh);
  std::vector<std::optional<Location>> locations(points.size());
  parallel::for_each(count(points), [&](int k) { locations[k] = location_of(points[k]); });
  return locations;
}

BoundingBox domain_bounding_box(const CoarseMesh& coarse_mesh) {
  std::vector<Point> points = coarse_mesh.input.nodes;
  for (const Subface& subface : all_coarse_faces(coarse_mesh)) {
    const int face = input_face_of(coarse_mesh, subface);
    const bool is_outer = face != no_input_face && coarse_mesh.input.faces[face].cells.size() == 1;
    if (is_outer && coarse_mesh.cells[subface.cell.coarse_cell].is_curved())
      append(points, mapped_quadrature(coarse_mesh, subface, uniform(n_curved_points)).x);
  }
  return bounding_box_of(points);
}

} // namespace pinncheck::mesh
