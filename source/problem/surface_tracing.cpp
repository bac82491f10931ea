#include "problem/surface_tracing.h"

#include "expression/calculus.h"
#include "expression/steps.h"
#include "problem/enclose.h"
#include "support/containers.h"

#include <optional>

namespace pinncheck::problem {
namespace {

mesh::LevelSet level_set_of(Expr level, int dim) {
  return [tape = Tape(with_partials({level}, dim, 1))](const Point& x) {
    const std::vector<double> jet = values_at(tape, x);
    mesh::LevelSetValue result{.value = jet[0]};
    std::copy(jet.begin() + 1, jet.end(), result.gradient.begin());
    return result;
  };
}

/// Whether a projection onto the surface has succeeded. False for NaN.
bool is_on_surface(const mesh::LevelSet& surface, const Point& x, const mesh::BoundingBox& bounds) {
  // Relative to the bounding box. Newton's method ends either at rounding or far above this.
  constexpr double tolerance = 1e-9;
  return std::abs(surface(x).distance()) <= tolerance * bounds.diagonal();
}

/// Traces curves in the plane through the middle of the bounding box that is normal to `axis`. Interval
/// arithmetic finds seeds, and from each a predictor-corrector method follows the curve: a step along the
/// tangent, then Newton's method back onto it.
class CurveTracer {
public:
  CurveTracer(Expr level, int dim, const mesh::BoundingBox& bounds, int axis)
      : tape_({level}), level_set_(level_set_of(level, dim)), bounds_(bounds), axis_(axis) {
    bounds_.lower[axis] = bounds.centre()[axis];
    bounds_.upper[axis] = bounds.centre()[axis];
  }

  /// All the curves; none if one of them cannot be followed.
  std::vector<mesh::Interface> run() {
    // A curve that only grazes a square may have its nearest point a little outside.
    constexpr double square_padding = 0.5;
    for (const mesh::BoundingBox& square : squares_with_possible_zero()) {
      const Point seed = project(square.centre());
      const bool is_usable =
          is_on_curve(seed) && square.padded(square_padding).holds(seed) && bounds_.holds(seed);
      if (!is_usable || is_traced(seed))
        continue;
      const std::optional<std::vector<Point>> points = curve_through(seed);
      if (!points)
        return {};
      curves_.push_back(
          {.kind = mesh::Interface::Kind::curve, .level = level_set_, .axis = axis_, .points = *points});
    }
    return curves_;
  }

private:
  /// In radians, from one point to the next. A cubic spline through points so close misses the curve by some
  /// 1e-7 of its radius.
  static constexpr double max_turn = 0.06;

  [[nodiscard]] Point project(const Point& x) const { return mesh::project({level_set_}, x); }
  [[nodiscard]] bool is_on_curve(const Point& x) const { return is_on_surface(level_set_, x, bounds_); }

  [[nodiscard]] Point tangent(const Point& x) const {
    Point plane_normal;
    plane_normal[axis_] = 1;
    return unit(cross(plane_normal, level_set_(x).gradient));
  }

  /// Small rectangles on which interval arithmetic cannot rule out a zero. The two axes are halved in turn.
  [[nodiscard]] std::vector<mesh::BoundingBox> squares_with_possible_zero() const {
    // Per axis. This reaches 4e-6 of the bounding box, about the smallest curve that can be meshed.
    constexpr int max_halvings = 18;
    // Empirical: each square costs a projection, and with fewer a small curve beside a long one gets no seed.
    constexpr int enough_squares = 1000;
    std::vector<mesh::BoundingBox> squares{bounds_};
    for (int halving = 0; halving < 2 * max_halvings; ++halving) {
      if (count(squares) >= enough_squares)
        break;
      const int axis = (axis_ + 1 + halving % 2) % 3;
      std::vector<mesh::BoundingBox> kept;
      for (const mesh::BoundingBox& square : squares) {
        std::array halves{square, square};
        halves[0].upper[axis] = square.centre()[axis];
        halves[1].lower[axis] = square.centre()[axis];
        for (const mesh::BoundingBox& half : halves)
          if (enclose(tape_, bounding_box({half.lower, half.upper}), {}, {})[0].contains(0))
            kept.push_back(half);
      }
      squares = kept;
    }
    return squares;
  }

  /// Whether the arc from `a` to `b` passes through `x`, which lies on some curve. The arc stays within
  /// `max_turn` times its length of the chord. A neighbouring curve that comes as near runs the other way,
  /// since the function changes its sign across each.
  [[nodiscard]] bool passes_through(const Point& a, const Point& b, const Point& x) const {
    const double t = dot(x - a, b - a) / dot(b - a, b - a);
    const double distance_from_chord = length(a + t * (b - a) - x);
    return t >= 0 && t <= 1 + max_turn && distance_from_chord <= max_turn * length(b - a) &&
           dot(tangent(a), tangent(x)) > 0;
  }

  [[nodiscard]] bool is_traced(const Point& x) const {
    for (const mesh::Interface& curve : curves_)
      for (int k = 1; k < count(curve.points); ++k)
        if (x == curve.points[k - 1] || passes_through(curve.points[k - 1], curve.points[k], x))
          return true;
    return false;
  }

  [[nodiscard]] std::optional<std::vector<Point>> curve_through(const Point& seed) const {
    std::optional<std::vector<Point>> points = follow(seed, 1);
    if (!points || points->back() == seed)
      return points;
    // The curve is open, so the seed lies somewhere in its middle.
    const std::optional<std::vector<Point>> backward = follow(seed, -1);
    if (!backward)
      return std::nullopt;
    points->insert(points->begin(), backward->rbegin(), backward->rend() - 1);
    return points;
  }

  /// The points from `start` on, along the tangent times `direction`, until the curve closes or leaves the
  /// bounding box. Nothing if it has a corner or an end, where the steps shrink without limit.
  [[nodiscard]] std::optional<std::vector<Point>> follow(const Point& start, int direction) const {
    // Relative to the bounding box. The longest step keeps a straight stretch from skipping a feature, and
    // the shortest is below what the mesh generator resolves.
    constexpr double steps_per_diagonal = 200;
    constexpr double min_relative_step = 1e-7;
    // Enough for a curve of some tens of diagonals, or of a hundred full turns.
    constexpr int max_attempts = 20000;
    // Empirical. Mild changes keep neighbouring intervals alike, which the spline needs.
    constexpr double shrinkage = 0.7;
    constexpr double growth = 1.2;
    const double max_step = bounds_.diagonal() / steps_per_diagonal;
    std::vector<Point> points{start};
    double step = max_step;
    for (int attempt = 0; attempt < max_attempts; ++attempt) {
      if (!(step > min_relative_step * bounds_.diagonal()))
        break;
      const Point x = points.back();
      const Point predicted = x + direction * step * tangent(x);
      const Point next = project(predicted);
      const double turn = length(tangent(next) - tangent(x));
      if (!is_on_curve(next) || !(turn <= max_turn) || length(next - predicted) > max_turn * step) {
        step *= shrinkage;
        continue;
      }
      if (points.size() > 2 && passes_through(x, next, start)) {
        // A spline swings out where one interval is much shorter than the next, so the last two are evened
        // out.
        if (length(start - x) < step / 2)
          points.back() = project(0.5 * (points[points.size() - 2] + start));
        points.push_back(start);
        return points;
      }
      points.push_back(next);
      if (!bounds_.holds(next))
        return points;
      if (turn < max_turn / 2)
        step = std::min(max_step, growth * step);
    }
    return std::nullopt;
  }

  Tape tape_;
  mesh::LevelSet level_set_;
  mesh::BoundingBox bounds_;
  int axis_;
  std::vector<mesh::Interface> curves_;
};

/// The zero set as a graph over the plane normal to `axis`, if `level` is proven monotone along that axis.
std::optional<mesh::Interface> trace_sheet(Expr level, const mesh::BoundingBox& bounds, int axis) {
  // Per axis, and empirical. The spline through them need only guide the mesh generator: the cells are fitted
  // to the level set itself afterwards.
  constexpr int n_points = 64;
  const Interval derivative_range =
      enclose(Tape({spatial_derivative(level, axis)}), bounding_box({bounds.lower, bounds.upper}), {}, {})[0];
  if (derivative_range.contains(0))
    return std::nullopt;
  mesh::Interface sheet{.kind = mesh::Interface::Kind::sheet, .level = level_set_of(level, 3), .axis = axis};
  // With the other components of the gradient dropped, Newton's method moves along the axis only.
  const mesh::LevelSet along_axis = [&](const Point& x) {
    const mesh::LevelSetValue full = sheet.level(x);
    mesh::LevelSetValue result{.value = full.value};
    result.gradient[axis] = full.gradient[axis];
    return result;
  };
  const int column_axis = (axis + 1) % 3;
  const int row_axis = (axis + 2) % 3;
  for (int row = 0; row < n_points; ++row)
    for (int column = 0; column < n_points; ++column) {
      Point x = bounds.centre();
      x[column_axis] =
          std::lerp(bounds.lower[column_axis], bounds.upper[column_axis], column / (n_points - 1.0));
      x[row_axis] = std::lerp(bounds.lower[row_axis], bounds.upper[row_axis], row / (n_points - 1.0));
      x = mesh::project({along_axis}, x);
      if (!is_on_surface(sheet.level, x, bounds))
        return std::nullopt;
      sheet.points.push_back(x);
    }
  return sheet;
}

} // namespace

std::vector<mesh::Interface> trace_zero_set(Expr level, int dim, const mesh::BoundingBox& bounds) {
  if (dim == 1)
    return {};
  // In 2D nothing depends on z, so the first try succeeds.
  for (const int axis : {2, 1, 0})
    if (spatial_derivative(level, axis).is(0))
      return CurveTracer(level, dim, bounds, axis).run();
  for (const int axis : {2, 1, 0})
    if (const std::optional<mesh::Interface> sheet = trace_sheet(level, bounds, axis))
      return {*sheet};
  return {};
}

} // namespace pinncheck::problem
