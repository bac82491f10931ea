#include "problem/surface_tracing.h"

#include "expression/calculus.h"
#include "expression/steps.h"
#include "problem/enclose.h"
#include "support/containers.h"

#include <optional>

namespace pinncheck::problem {
namespace {

/// Relative to the extent: the distance at which a point counts as on the surface.
constexpr double on_surface = 1e-9;

mesh::LevelSet level_set_of(Expr level, int dim) {
  return [tape = Tape(with_partials({level}, dim, 1))](const Point& x) {
    const std::vector<double> jet = values_at(tape, x);
    mesh::LevelSetValue result{jet[0]};
    std::copy(jet.begin() + 1, jet.end(), result.gradient.begin());
    return result;
  };
}

/// Follows curves in a plane at right angles to `axis`: a step along the tangent, then Newton's method back.
class CurveTracer {
public:
  CurveTracer(Expr level, int dim, const mesh::BoundingBox& extent, int axis)
      : tape_({level}), level_(level_set_of(level, dim)), extent_(extent), axis_(axis) {
    extent_.lower[axis] = extent_.upper[axis] = extent.centre()[axis];
  }

  std::vector<mesh::Interface> run() {
    for (const mesh::BoundingBox& square : suspects()) {
      const Point seed = mesh::project({level_}, square.centre());
      if (!is_on_curve(seed) || !square.padded(0.5).holds(seed) || !extent_.holds(seed) || is_traced(seed))
        continue;
      std::optional<std::vector<Point>> points = follow(seed, 1);
      if (points && points->back() != seed) {
        const std::optional<std::vector<Point>> backward = follow(seed, -1);
        if (!backward)
          return {};
        points->insert(points->begin(), backward->rbegin(), backward->rend() - 1);
      }
      if (!points)
        return {};
      curves_.push_back(
          {.kind = mesh::Interface::Kind::curve, .level = level_, .axis = axis_, .points = *points});
    }
    return curves_;
  }

private:
  /// In radians. A cubic spline through points so close misses the curve by some 1e-7 of its radius.
  static constexpr double largest_turn = 0.06;

  /// Small squares on which interval arithmetic cannot rule out a zero.
  [[nodiscard]] std::vector<mesh::BoundingBox> suspects() const {
    constexpr int most_halvings = 18;
    constexpr int enough = 1000;
    std::vector<mesh::BoundingBox> squares{extent_};
    for (int halving = 0; halving < 2 * most_halvings && count(squares) < enough; ++halving) {
      const int axis = (axis_ + 1 + halving % 2) % 3;
      std::vector<mesh::BoundingBox> halves;
      for (const mesh::BoundingBox& square : squares)
        for (const bool is_upper : {false, true}) {
          mesh::BoundingBox half = square;
          (is_upper ? half.lower : half.upper)[axis] = square.centre()[axis];
          if (enclose(tape_, bounding_box({half.lower, half.upper}), {}, {})[0].contains(0))
            halves.push_back(half);
        }
      squares = halves;
    }
    return squares;
  }

  [[nodiscard]] bool is_on_curve(const Point& x) const {
    return std::abs(level_(x).distance()) <= on_surface * extent_.diagonal();
  }

  [[nodiscard]] Point tangent(const Point& x) const {
    Point normal;
    normal[axis_] = 1;
    return unit(cross(normal, level_(x).gradient));
  }

  /// Whether the arc from `a` to `b` passes through `x`, which lies on some curve.
  [[nodiscard]] bool passes(const Point& a, const Point& b, const Point& x) const {
    const double t = dot(x - a, b - a) / dot(b - a, b - a);
    return t >= 0 && t <= 1 + largest_turn && length(a + t * (b - a) - x) <= largest_turn * length(b - a) &&
           dot(tangent(a), tangent(x)) > 0;
  }

  [[nodiscard]] bool is_traced(const Point& x) const {
    for (const mesh::Interface& curve : curves_)
      for (int k = 1; k < count(curve.points); ++k)
        if (x == curve.points[k - 1] || passes(curve.points[k - 1], curve.points[k], x))
          return true;
    return false;
  }

  /// The points from `start` on, until the curve closes or leaves the extent. Nothing if it has a corner or
  /// an end.
  [[nodiscard]] std::optional<std::vector<Point>> follow(const Point& start, int direction) const {
    constexpr int most_steps = 20000;
    const double longest = extent_.diagonal() / 200;
    const double shortest = 1e-7 * extent_.diagonal();
    std::vector<Point> points{start};
    double step = longest;
    for (int k = 0; k < most_steps && step > shortest; ++k) {
      const Point x = points.back();
      const Point guess = x + direction * step * tangent(x);
      const Point next = mesh::project({level_}, guess);
      const double turn = length(tangent(next) - tangent(x));
      if (!is_on_curve(next) || !(turn <= largest_turn) || length(next - guess) > largest_turn * step) {
        step *= 0.7;
        continue;
      }
      if (points.size() > 2 && passes(x, next, start)) {
        // A spline swings out where one interval is much shorter than the next.
        if (length(start - x) < step / 2)
          points.back() = mesh::project({level_}, 0.5 * (points[points.size() - 2] + start));
        points.push_back(start);
        return points;
      }
      points.push_back(next);
      if (!extent_.holds(next))
        return points;
      if (turn < largest_turn / 2)
        step = std::min(longest, 1.2 * step);
    }
    return std::nullopt;
  }

  Tape tape_;
  mesh::LevelSet level_;
  mesh::BoundingBox extent_;
  int axis_;
  std::vector<mesh::Interface> curves_;
};

/// The zero set as a graph over the plane at right angles to `axis`, if `level` is monotone along that axis.
std::optional<mesh::Interface> trace_sheet(Expr level, const mesh::BoundingBox& extent, int axis) {
  constexpr int points_across = 64;
  const IntervalPoint box = bounding_box({extent.lower, extent.upper});
  if (enclose(Tape({spatial_derivative(level, axis)}), box, {}, {})[0].contains(0))
    return std::nullopt;
  mesh::Interface sheet{.kind = mesh::Interface::Kind::sheet, .level = level_set_of(level, 3), .axis = axis};
  const mesh::LevelSet along_axis = [&](const Point& x) {
    const mesh::LevelSetValue own = sheet.level(x);
    mesh::LevelSetValue result{own.value};
    result.gradient[axis] = own.gradient[axis];
    return result;
  };
  for (int k = 0; k < points_across * points_across; ++k) {
    Point x = extent.centre();
    const auto [row, column] = std::div(k, points_across);
    for (const auto& [across, index] : {std::pair{(axis + 1) % 3, column}, std::pair{(axis + 2) % 3, row}})
      x[across] = std::lerp(extent.lower[across], extent.upper[across], index / (points_across - 1.0));
    x = mesh::project({along_axis}, x);
    if (!(std::abs(sheet.level(x).distance()) <= on_surface * extent.diagonal()))
      return std::nullopt;
    sheet.points.push_back(x);
  }
  return sheet;
}

} // namespace

std::vector<mesh::Interface> trace_zero_set(Expr level, int dim, const mesh::BoundingBox& extent) {
  if (dim == 1)
    return {};
  for (int axis = 2; axis >= 0; --axis)
    if (spatial_derivative(level, axis).is(0))
      return CurveTracer(level, dim, extent, axis).run();
  for (int axis = 2; axis >= 0; --axis)
    if (const std::optional<mesh::Interface> sheet = trace_sheet(level, extent, axis))
      return {*sheet};
  return {};
}

} // namespace pinncheck::problem
