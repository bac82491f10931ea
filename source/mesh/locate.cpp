#include "mesh/locate.h"

#include "mesh/mapped_points.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <boost/geometry/algorithms/expand.hpp>
#include <boost/geometry/geometries/box.hpp>
#include <boost/geometry/geometries/point.hpp>
#include <boost/geometry/index/rtree.hpp>
#include <boost/geometry/strategies/strategies.hpp>

namespace pinncheck::mesh {
namespace {

namespace geometry = boost::geometry;
using Corner = geometry::model::point<double, 3, geometry::cs::cartesian>;
using Bounds = geometry::model::box<Corner>;
using Entry = std::pair<Bounds, int>;

/// Relative to the domain: six printed digits, or single precision.
constexpr double rounding = 2e-6;

Corner corner(const Point& x) {
  return {x[0], x[1], x[2]};
}

Bounds bounds_of(const CoarseMesh& coarse_mesh, const Subcell& box, double reach) {
  const bool curved = coarse_mesh.cells[box.coarse_cell].mapping.degree > 1;
  const MappedPoints nodes = mapped_quadrature(coarse_mesh, box, uniform(curved ? 5 : 2));
  const Point margin = (reach + (curved ? longest_edge(coarse_mesh, box) / 8 : 0)) * Point(1, 1, 1);
  Bounds bounds(corner(nodes.x[0]), corner(nodes.x[0]));
  for (const Point& x : nodes.x)
    geometry::expand(bounds, Bounds(corner(x - margin), corner(x + margin)));
  return bounds;
}

/// Newton's method, kept within the box. Gives the point reached and its distance from `x`.
std::pair<Point, double> nearest_in(const CoarseMesh& coarse_mesh, int box, const Point& x) {
  const int dim = coarse_mesh.dim();
  Point t = grid_point(tensor_grid(dim, {0.5}), 0);
  for (int step = 0;; ++step) {
    const MappedPoints at = mapped_point(coarse_mesh, Subcell{box}, t);
    const Point miss = x - at.x[0];
    Point next = t;
    for (int axis = 0; axis < dim; ++axis) {
      for (int i = 0; i < dim; ++i)
        next[axis] += at.inverse_jacobian[axis * dim + i][0] * miss[i];
      next[axis] = std::clamp(next[axis], 0.0, 1.0);
    }
    if (length(next - t) < 1e-14 || step == 30)
      return {t, length(miss)};
    t = next;
  }
}

} // namespace

std::vector<std::optional<Location>> locate(const CoarseMesh& coarse_mesh, const std::vector<Point>& points) {
  const double reach = rounding * diameter(coarse_mesh.input);
  std::vector<Entry> entries;
  for (const Subcell& box : all_coarse_cells(coarse_mesh))
    entries.emplace_back(bounds_of(coarse_mesh, box, reach), box.coarse_cell);
  const geometry::index::rtree<Entry, geometry::index::quadratic<16>> tree(entries);
  std::vector<std::optional<Location>> found(points.size());
  parallel::for_each(count(points), [&](int i) {
    std::vector<Entry> candidates;
    tree.query(geometry::index::intersects(corner(points[i])), std::back_inserter(candidates));
    double least = reach;
    for (const Entry& candidate : candidates)
      if (const auto [t, distance] = nearest_in(coarse_mesh, candidate.second, points[i]); distance < least) {
        least = distance;
        found[i] = {candidate.second, t};
        if (distance < 1e-8 * reach)
          break;
      }
  });
  return found;
}

} // namespace pinncheck::mesh
