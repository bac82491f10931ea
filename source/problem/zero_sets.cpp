#include "problem/zero_sets.h"

#include "expression/calculus.h"
#include "expression/steps.h"
#include "problem/enclose.h"
#include "problem/surface_tracing.h"
#include "support/containers.h"

#include <boost/range/adaptor/reversed.hpp>
#include <limits>
#include <numbers>
#include <optional>
#include <set>

namespace pinncheck::problem {
namespace {

/// A polynomial with no mixed terms: value + sum of gradient[i] d[i] + squares[i] d[i]^2, with d = x -
/// origin.
struct Quadratic {
  Point origin;
  double value = 0;
  Point gradient = {};
  Point squares = {};

  [[nodiscard]] bool is_affine() const { return is_zero(squares); }
};

std::optional<Quadratic> as_quadratic(Expr expression, int dim, const Point& origin) {
  if (expression.has(uses::branch))
    return std::nullopt;
  Quadratic result{origin, values_at(Tape({expression}), origin)[0]};
  for (int i = 0; i < dim; ++i) {
    const Expr first = spatial_derivative(expression, i);
    result.gradient[i] = values_at(Tape({first}), origin)[0];
    for (int j = 0; j < dim; ++j) {
      const Expr second = spatial_derivative(first, j);
      if (!second.is_constant() || (i != j && !second.is(0)))
        return std::nullopt;
      if (i == j)
        result.squares[i] = second.value() / 2;
    }
  }
  return result;
}

/// The plane on which an affine function has the value `level`.
mesh::Interface plane_of(const Quadratic& affine, double level) {
  const Point normal = unit(affine.gradient);
  const Point point = affine.origin + ((level - affine.value) / length(affine.gradient)) * normal;
  return {.kind = mesh::Interface::Kind::plane,
          .level = mesh::plane_through(point, normal),
          .point = point,
          .normal = normal};
}

/// The same polynomial about its extreme point, if its level sets are circles, spheres, cylinders or
/// ellipsoids.
std::optional<Quadratic> about_centre(const Quadratic& q, Expr expression, int dim) {
  Quadratic centred{q.origin, 0, {}, q.squares};
  std::vector<double> squares;
  for (int axis = 0; axis < dim; ++axis) {
    if (q.squares[axis] == 0 && q.gradient[axis] != 0)
      return std::nullopt;
    if (q.squares[axis] != 0) {
      centred.origin[axis] -= q.gradient[axis] / (2 * q.squares[axis]);
      squares.push_back(q.squares[axis]);
    }
  }
  const auto [least, most] = std::minmax_element(squares.begin(), squares.end());
  if (squares.size() < 2 || *least * *most < 0 || (squares.size() == 2 && *least != *most))
    return std::nullopt;
  centred.value = values_at(Tape({expression}), centred.origin)[0];
  return centred;
}

/// The surface on which a polynomial from `about_centre` has the value `level`.
mesh::Interface ellipsoid_of(const Quadratic& centred, double level, int dim) {
  mesh::Interface surface{.kind = mesh::Interface::Kind::sphere, .point = centred.origin};
  for (int axis = 0; axis < dim; ++axis)
    if (centred.squares[axis] != 0)
      surface.radii[axis] = std::sqrt(std::max(0.0, (level - centred.value) / centred.squares[axis]));
  for (int axis = 0; axis < dim; ++axis)
    if (centred.squares[axis] != centred.squares[0])
      surface.kind = mesh::Interface::Kind::ellipsoid;
  for (int axis = 0; axis < dim; ++axis)
    if (centred.squares[axis] == 0) {
      surface.kind = mesh::Interface::Kind::cylinder;
      surface.axis = axis;
    }
  surface.level = mesh::ellipsoid_about(surface.point, surface.radii);
  return surface;
}

/// Stands for the one argument of a function.
Expr variable() {
  return normal(0);
}

struct Roots {
  /// Each holds one root, or several that could not be told apart.
  std::vector<Interval> clusters;
  /// False if the function seems undefined somewhere, and roots were not sought there.
  bool is_complete = true;
};

/// Where in `range` a function of `variable()` may change its sign, poles and jumps included. On the rest its
/// enclosure has one sign. Nothing if bisection does not isolate those places.
std::optional<Roots> roots_of(Expr function, const Interval& range) {
  // Enough for some hundreds of roots.
  constexpr int most_enclosures = 100000;
  // Relative to the range: where bisection ends about zero, and the widest gap within one cluster.
  constexpr double narrowest = 0x1p-80;
  constexpr double widest_gap = 1e-14;

  const Tape tape({function});
  const auto on = [&](const Interval& part) { return enclose(tape, {}, {part}, {})[0]; };
  const double scale = range.magnitude();
  Roots roots;
  std::vector<Interval>& clusters = roots.clusters;
  std::vector<Interval> open{range};
  for (int spent = 0; !open.empty(); ++spent) {
    if (spent == most_enclosures)
      return std::nullopt;
    const Interval part = open.back();
    open.pop_back();
    const Interval values = on(part);
    if (!values.contains(0) || values.magnitude() == 0)
      continue;
    const double middle = part.middle();
    const double width = part.upper - part.lower;
    const bool is_blurred =
        width <= widest_gap * scale && on(part.lower).contains(0) && on(part.upper).contains(0);
    if (!on(part.lower).is_finite() && !on(part.upper).is_finite() && !on(middle).is_finite()) {
      // The function is undefined here, or so it seems from three points.
      roots.is_complete = false;
    } else if (!is_blurred && width > narrowest * scale && part.lower < middle && middle < part.upper) {
      append(open, {{middle, part.upper}, {part.lower, middle}});
    } else if (!clusters.empty() && part.lower <= clusters.back().upper + widest_gap * scale) {
      clusters.back().upper = part.upper;
    } else {
      clusters.push_back(part);
    }
  }
  return roots;
}

/// Over the extent, how far apart two level sets of one function may lie, with the rounding of their own
/// parameters. That of a huge circle is large.
double spread_between(const mesh::Interface& a, const mesh::Interface& b, const mesh::BoundingBox& extent) {
  return length(a.point - b.point) + length(a.radii - b.radii) +
         length(a.normal - b.normal) * extent.diagonal() +
         std::numeric_limits<double>::epsilon() * (length(a.point) + length(a.radii));
}

/// What rounding leaves in the value of `expression` at a point.
double rounding_at(Expr expression, const Point& x) {
  return enclose(Tape({expression}), bounding_box({x}), {}, {})[0].radius();
}

/// Each method adds surfaces that hold every point at which `level` may change its sign.
class ZeroSetFinder {
public:
  ZeroSetFinder(int dim, const mesh::BoundingBox& extent, bool traces)
      : dim_(dim), extent_(extent), traces_(traces) {}

  ZeroSets run(Expr step) {
    for (const Expr node : nodes_of({step})) {
      // An equality of steps, or a choice by a step, changes where they do. Any other asks whether a function
      // is zero, which it may be on a surface or on a whole material. Neither is found here.
      if (node.op() == Op::less || node.op() == Op::less_equal)
        add(with_positions(node.arguments()[0] - node.arguments()[1], Symbol::Kind::coordinate));
      else if ((node.op() == Op::select && !is_step(node.arguments()[0])) ||
               (node.op() == Op::equal && !(is_step(node.arguments()[0]) && is_step(node.arguments()[1]))))
        result_.is_exact = false;
    }
    for (const mesh::Interface& interface : result_.interfaces)
      result_.is_exact = result_.is_exact && interface.is_exact();
    return result_;
  }

private:
  void add(Expr level) {
    // Each kink doubles the branches.
    constexpr int most_branches = 1000;
    if (level.is_constant() || !seen_.insert(level.id()).second)
      return;
    if (count(seen_) > most_branches) {
      result_.is_exact = false;
      return;
    }
    if (add_by_argument(level) || add_factors(level) || add_branches(level))
      return;
    result_.is_exact = false;
    if (traces_)
      append(result_.interfaces, trace_zero_set(level, dim_, extent_));
  }

  /// Where `level` is a function of one argument, its zero set is made of level sets of that argument.
  bool add_by_argument(Expr level) {
    for (const Expr node : nodes_of({level})) {
      if (!node.has(uses::position))
        continue;
      const Expr function = replaced(level, {{node.id(), variable()}});
      if (!function.has(uses::position) && (add_polynomial(node, function) || add_angle(node, function)))
        return true;
    }
    return false;
  }

  /// `surface_at` gives the level set of the argument at a value, or at one that is off by up to `blur`.
  bool add_roots(Expr function, const Interval& range, double blur,
                 const std::function<mesh::Interface(double)>& surface_at) {
    const std::optional<Roots> roots = range.is_finite() ? roots_of(function, range) : std::nullopt;
    if (!roots)
      return false;
    result_.is_exact = result_.is_exact && roots->is_complete;
    for (const Interval& cluster : roots->clusters) {
      // A cluster that is narrow in the argument may still be a whole film in space.
      if (!(spread_between(surface_at(cluster.lower - blur), surface_at(cluster.upper + blur), extent_) <=
            extent_.rounding()))
        result_.is_exact = false;
      result_.interfaces.push_back(surface_at(cluster.middle()));
    }
    return true;
  }

  bool add_polynomial(Expr argument, Expr function) {
    const std::optional<Quadratic> q = as_quadratic(argument, dim_, extent_.centre());
    if (!q || (q->is_affine() && is_zero(q->gradient)))
      return false;
    Interval range = enclose(Tape({argument}), bounding_box({extent_.lower, extent_.upper}), {}, {})[0];
    if (q->is_affine())
      return add_roots(function, range, rounding_at(argument, q->origin),
                       [&](double root) { return plane_of(*q, root); });
    const std::optional<Quadratic> centred = about_centre(*q, argument, dim_);
    if (!centred)
      return false;
    // The enclosure may reach beyond the extreme value, where a root of it is undefined.
    if (dot(centred->squares, {1, 1, 1}) > 0)
      range.lower = std::max(range.lower, centred->value);
    else
      range.upper = std::min(range.upper, centred->value);
    return add_roots(function, range, rounding_at(argument, centred->origin),
                     [&](double root) { return ellipsoid_of(*centred, root, dim_); });
  }

  /// atan2(b, a) = t lies on the plane b cos t = a sin t. The angle also jumps, on the plane b = 0.
  bool add_angle(Expr argument, Expr function) {
    if (argument.op() != Op::atan2)
      return false;
    const std::optional<Quadratic> b = as_quadratic(argument.arguments()[0], dim_, extent_.centre());
    const std::optional<Quadratic> a = as_quadratic(argument.arguments()[1], dim_, extent_.centre());
    if (!a || !b || !a->is_affine() || !b->is_affine() || is_zero(cross(a->gradient, b->gradient)))
      return false;
    const auto plane_at = [&](double t) {
      const double c = std::cos(t);
      const double s = std::sin(t);
      return plane_of({a->origin, c * b->value - s * a->value, c * b->gradient - s * a->gradient}, 0);
    };
    if (!add_roots(function, {-std::numbers::pi, std::numbers::pi}, 0, plane_at))
      return false;
    // The planes are placed by the values of a and b at one point.
    const double misplacement = rounding_at(argument.arguments()[0], b->origin) / length(b->gradient) +
                                rounding_at(argument.arguments()[1], a->origin) / length(a->gradient);
    result_.is_exact = result_.is_exact && misplacement <= extent_.rounding();
    // The plane a = 0 cuts the others at the axis, so that each half is judged by itself.
    append(result_.interfaces, {plane_of(*b, 0), plane_of(*a, 0)});
    return true;
  }

  bool add_factors(Expr level) {
    if (!contains(std::array{Op::multiply, Op::divide, Op::negate}, level.op()))
      return false;
    for (const Expr factor : level.arguments())
      add(factor);
    return true;
  }

  /// At each point `level` equals one of its branches. Where it jumps between them, a comparison within it
  /// changes, and `run` visits that too.
  bool add_branches(Expr level) {
    const Exprs nodes = nodes_of({level});
    for (const Expr node : boost::adaptors::reverse(nodes)) {
      const Exprs& x = node.arguments();
      Exprs branches;
      if (node.op() == Op::abs)
        branches = {x[0], -x[0]};
      else if (node.op() == Op::min || node.op() == Op::max)
        branches = x;
      else if (node.op() == Op::select)
        branches = {x[1], x[2]};
      else if (compares(node))
        branches = {0.0, 1.0};
      for (const Expr branch : branches)
        add(replaced(level, {{node.id(), branch}}));
      if (!branches.empty())
        return true;
    }
    return false;
  }

  int dim_;
  mesh::BoundingBox extent_;
  bool traces_;
  std::set<int> seen_;
  ZeroSets result_;
};

} // namespace

ZeroSets zero_sets_of(Expr step, int dim, const mesh::BoundingBox& extent, bool traces) {
  return ZeroSetFinder(dim, extent, traces).run(step);
}

} // namespace pinncheck::problem
