#include "problem/tabulated.h"

#include "expression/given_function.h"
#include "mesh/search_tree.h"
#include "problem/delaunay.h"
#include "support/containers.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <optional>
#include <set>

namespace pinncheck::problem {
namespace {

/// Adds the corners of a box far around the points, each with the value of the nearest point. Then simplices
/// cover all that lies near, and the interpolant goes on continuously beyond the convex hull, where it is
/// almost constant along rays towards those corners.
Samples with_far_corners(Samples samples) {
  // In diameters. A larger box would cost Qhull digits.
  constexpr double distance = 100;
  const mesh::BoundingBox bounds = mesh::bounding_box_of(samples.points);
  const int n_given = count(samples.points);
  for (int corner = 0; corner < 1 << samples.dim; ++corner) {
    Point x = bounds.centre();
    for (int axis = 0; axis < samples.dim; ++axis)
      x[axis] += (corner / (1 << axis) % 2 == 1 ? distance : -distance) * bounds.diagonal();
    const auto nearest = std::ranges::min_element(samples.points.begin(), samples.points.begin() + n_given,
                                                  {}, [&](const Point& other) { return length(other - x); });
    samples.values.push_back(samples.values[nearest - samples.points.begin()]);
    samples.points.push_back(x);
  }
  return samples;
}

std::vector<std::vector<int>> triangulated(const Samples& samples) {
  // Qhull squares the coordinates, so they are centred first.
  std::vector<Point> points = samples.points;
  const Point centre = mesh::bounding_box_of(points).centre();
  for (Point& x : points)
    x = x - centre;
  std::vector<std::vector<int>> simplices = delaunay_simplices(points, samples.dim);
  std::set<int> used;
  for (const std::vector<int>& corners : simplices)
    used.insert(corners.begin(), corners.end());
  for (int k = 0; k < count(points); ++k)
    if (!used.contains(k))
      throw InputError(
          fmt::format("{}: the point {} lies too near to others to be triangulated. Remove points "
                      "that nearly coincide, or use units in which the axes are alike in length.",
                      samples.source, describe(samples.points[k], samples.dim)));
  return simplices;
}

/// The linear function on one simplex.
struct LinearPiece {
  Point origin;
  double value = 0;
  Point gradient = {};
  /// Those of the barycentric coordinates of the corners other than `origin`.
  std::vector<Point> barycentric_gradients = {};
  /// Of the values at the corners.
  Interval range = {};

  /// The least barycentric coordinate, which is negative outside.
  [[nodiscard]] double depth(const Point& x) const {
    double first = 1;
    double least = HUGE_VAL;
    for (const Point& slope : barycentric_gradients) {
      const double coordinate = dot(slope, x - origin);
      first -= coordinate;
      least = std::min(least, coordinate);
    }
    return std::min(least, first);
  }
};

/// Nothing for a flat simplex.
std::optional<LinearPiece> linear_piece(const Samples& samples, const std::vector<int>& corners) {
  // Of the volume, relative to the product of the edges.
  constexpr double flat = 1e-13;
  LinearPiece piece{samples.points[corners[0]], samples.values[corners[0]]};
  std::array<Point, 3> edges{Point(), Point(), Point(0, 0, 1)};
  for (int k = 0; k < samples.dim; ++k)
    edges[k] = samples.points[corners[k + 1]] - piece.origin;
  const double volume = dot(edges[0], cross(edges[1], edges[2]));
  if (!(std::abs(volume) > flat * length(edges[0]) * length(edges[1]) * length(edges[2])))
    return std::nullopt;
  for (int k = 0; k < samples.dim; ++k) {
    const Point slope = (1 / volume) * cross(edges[(k + 1) % 3], edges[(k + 2) % 3]);
    piece.barycentric_gradients.push_back(slope);
    piece.gradient = piece.gradient + (samples.values[corners[k + 1]] - piece.value) * slope;
  }
  return piece;
}

struct PiecewiseLinear {
  std::vector<LinearPiece> pieces;
  mesh::SearchTree tree;

  /// NaN beyond the far corners.
  [[nodiscard]] double at(const Partial& partial, const Point& x) const {
    const std::vector<int> near = tree.intersecting({x, x});
    if (near.empty())
      return NAN;
    const LinearPiece& piece = pieces[std::ranges::max(near, {}, [&](int k) { return pieces[k].depth(x); })];
    // Within a flat simplex this extrapolates, and must still keep to the enclosure.
    if (partial.empty())
      return std::clamp(piece.value + dot(piece.gradient, x - piece.origin), piece.range.lower,
                        piece.range.upper);
    return partial.size() == 1 ? piece.gradient[partial[0]] : 0;
  }
};

/// Encloses the interpolant on a box. On a simplex it is a convex combination of the values at the corners,
/// whether or not the simplices meet face to face. They fill the box of the far corners, so each point of a
/// box within that lies in a simplex whose bounding box meets it. This takes no arithmetic, but narrows only
/// down to the size of a simplex.
struct CornerValues {
  mesh::BoundingBox filled;
  /// For each simplex, flat ones too.
  std::vector<Interval> ranges;
  mesh::SearchTree tree;

  [[nodiscard]] Interval on(const std::array<Interval, 3>& sides) const {
    const mesh::BoundingBox box{{sides[0].lower, sides[1].lower, sides[2].lower},
                                {sides[0].upper, sides[1].upper, sides[2].upper}};
    const std::vector<int> near = tree.intersecting(box);
    if (near.empty() || !filled.holds(box.lower) || !filled.holds(box.upper))
      return Interval::whole();
    Interval range = ranges[near[0]];
    for (const int k : near)
      range = {std::min(range.lower, ranges[k].lower), std::max(range.upper, ranges[k].upper)};
    return range;
  }
};

/// `samples` have their far corners.
Interpolant linear_interpolant(const Samples& samples) {
  std::vector<LinearPiece> pieces;
  std::vector<mesh::BoundingBox> boxes;
  std::vector<mesh::BoundingBox> all_boxes;
  std::vector<Interval> ranges;
  for (const std::vector<int>& corners : triangulated(samples)) {
    std::vector<Point> positions;
    std::vector<double> values;
    for (const int corner : corners) {
      positions.push_back(samples.points[corner]);
      values.push_back(samples.values[corner]);
    }
    all_boxes.push_back(mesh::bounding_box_of(positions));
    ranges.emplace_back(std::ranges::min(values), std::ranges::max(values));
    if (const std::optional<LinearPiece> piece = linear_piece(samples, corners)) {
      pieces.push_back(*piece);
      pieces.back().range = ranges.back();
      boxes.push_back(all_boxes.back());
    }
  }
  const auto corner_values = std::make_shared<const CornerValues>(
      CornerValues{mesh::bounding_box_of(samples.points), ranges, mesh::SearchTree(all_boxes)});
  const auto shared =
      std::make_shared<const PiecewiseLinear>(PiecewiseLinear{pieces, mesh::SearchTree(boxes)});
  const auto values = [shared](const Partial& partial, const std::vector<Point>& points) {
    std::vector<double> found;
    found.reserve(points.size());
    for (const Point& x : points)
      found.push_back(shared->at(partial, x));
    return found;
  };
  const auto function = std::make_shared<const GivenFunction>(GivenFunction{
      .name = samples.name,
      .values = values,
      .range = [corner_values](const std::array<Interval, 3>& box) { return corner_values->on(box); },
      .is_scattered = true});
  return [function](const Exprs& coordinates) { return Expr::given(function, coordinates); };
}

/// 1 where `coordinates` lie nearer to point i than to point j. It is one comparison for both orders.
Expr is_nearer(const Samples& samples, int i, int j, const Exprs& coordinates) {
  const Point& first = samples.points[std::min(i, j)];
  const Point& second = samples.points[std::max(i, j)];
  Expr height;
  for (int axis = 0; axis < samples.dim; ++axis)
    height = height + (second - first)[axis] * coordinates[axis];
  const Expr is_nearer_to_first = compare(Op::less, height, dot(second - first, 0.5 * (first + second)));
  return i < j ? is_nearer_to_first : 1.0 - is_nearer_to_first;
}

/// A point's Voronoi cell is where it is nearer than each of its Delaunay neighbours. So the result is a step
/// function like any other. The far corners change the neighbours only far away.
Interpolant nearest_interpolant(const Samples& samples) {
  // Each costs some comparisons at every evaluation, and about three lines that the mesh must follow.
  constexpr int max_points = 130;
  const int n_points = count(samples.points);
  if (n_points > max_points)
    throw InputError(
        fmt::format("{}: \"nearest\" takes at most {} scattered points, and these {} form no full "
                    "grid. Give the values on a grid, or interpolate = \"linear\".",
                    samples.source, max_points, n_points));
  std::vector<std::set<int>> neighbours(n_points);
  for (const std::vector<int>& corners : triangulated(with_far_corners(samples)))
    for (const int i : corners)
      for (const int j : corners)
        if (i != j && i < n_points && j < n_points)
          neighbours[i].insert(j);
  return [samples, neighbours](const Exprs& coordinates) {
    Expr value = samples.values[0];
    for (int i = 1; i < count(neighbours); ++i) {
      Expr is_in_cell = 1.0;
      for (const int j : neighbours[i])
        is_in_cell = is_in_cell * is_nearer(samples, i, j, coordinates);
      value = select(is_in_cell, samples.values[i], value);
    }
    return value;
  };
}

} // namespace

Interpolant scattered_interpolant(const Samples& samples, Interpolation interpolation) {
  return interpolation == Interpolation::linear ? linear_interpolant(with_far_corners(samples))
                                                : nearest_interpolant(samples);
}

} // namespace pinncheck::problem
