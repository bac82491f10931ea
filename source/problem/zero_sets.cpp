// A step function changes only where one of its comparisons a < b does, and so only where the level function
// a - b changes its sign. Each level function is taken apart by the first of these methods that applies:
// 1. It is g(s(x)), where the level sets of s are planes or quadrics. Each sign change of g gives a surface.
// 2. It is a product or a quotient. Then each factor is a level function.
// 3. It has a kink or a jump. Then each of its branches is a level function.
// 4. It is traced.

#include "problem/zero_sets.h"

#include "expression/calculus.h"
#include "expression/steps.h"
#include "problem/enclose.h"
#include "problem/sign_changes.h"
#include "problem/surface_tracing.h"
#include "support/containers.h"

#include <boost/range/adaptor/reversed.hpp>

#include <limits>
#include <numbers>

namespace pinncheck::problem {
namespace {

/// A polynomial of degree 2 without mixed terms. With d = x - origin, it is
///   value + sum over i of (gradient[i] d[i] + squares[i] d[i]^2).
struct Quadratic {
  Point origin;
  double value = 0;
  Point gradient = {};
  Point squares = {};

  [[nodiscard]] bool is_affine() const { return is_zero(squares); }
};

double value_at(Expr expression, const Point& x) {
  return values_at(Tape({expression}), x)[0];
}

/// Encloses a function of position alone on the bounding box of `points`.
Interval range_between(Expr expression, const std::vector<Point>& points) {
  return enclose(Tape({expression}), bounding_box(points), {}, {})[0];
}

/// A bound on the rounding error of `value_at`.
double rounding_at(Expr expression, const Point& x) {
  return range_between(expression, {x}).radius();
}

/// Nothing unless symbolic differentiation shows that `expression` has that form.
std::optional<Quadratic> as_quadratic(Expr expression, int dim, const Point& origin) {
  if (expression.has(uses::branch))
    return std::nullopt;
  Quadratic result{.origin = origin, .value = value_at(expression, origin)};
  for (int i = 0; i < dim; ++i) {
    const Expr first = spatial_derivative(expression, i);
    result.gradient[i] = value_at(first, origin);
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
mesh::Interface level_plane(const Quadratic& affine, double level) {
  const Point normal = unit(affine.gradient);
  return mesh::plane_interface(affine.origin + ((level - affine.value) / length(affine.gradient)) * normal,
                               normal);
}

/// The same polynomial with its extremum as the origin, if its level sets are circles, spheres, circular
/// cylinders or ellipsoids in 3D. An ellipse is left to be traced. `expression` is its formula.
std::optional<Quadratic> about_centre(const Quadratic& polynomial, Expr expression, int dim) {
  Quadratic centred{.origin = polynomial.origin, .squares = polynomial.squares};
  std::vector<double> nonzero_squares;
  for (int axis = 0; axis < dim; ++axis) {
    if (polynomial.squares[axis] != 0) {
      centred.origin[axis] -= polynomial.gradient[axis] / (2 * polynomial.squares[axis]);
      nonzero_squares.push_back(polynomial.squares[axis]);
    } else if (polynomial.gradient[axis] != 0) {
      return std::nullopt; // A paraboloid.
    }
  }
  if (nonzero_squares.size() < 2)
    return std::nullopt;
  const auto [min, max] = std::ranges::minmax(nonzero_squares);
  const bool is_hyperbolic = min * max < 0;
  const bool is_ellipse = nonzero_squares.size() == 2 && min != max;
  if (is_hyperbolic || is_ellipse)
    return std::nullopt;
  centred.value = value_at(expression, centred.origin);
  return centred;
}

/// The surface on which a polynomial from `about_centre` has the value `level`.
mesh::Interface level_ellipsoid(const Quadratic& centred, double level, int dim) {
  using Kind = mesh::Interface::Kind;
  mesh::Interface surface{.kind = Kind::sphere, .point = centred.origin};
  for (int axis = 0; axis < dim; ++axis) {
    if (centred.squares[axis] == 0) {
      surface.kind = Kind::cylinder;
      surface.axis = axis;
      continue;
    }
    surface.radii[axis] = std::sqrt(std::max(0.0, (level - centred.value) / centred.squares[axis]));
    if (surface.kind == Kind::sphere && centred.squares[axis] != centred.squares[0])
      surface.kind = Kind::ellipsoid;
  }
  surface.level = mesh::ellipsoid_about(surface.point, surface.radii);
  return surface;
}

/// A bound on how far apart two level sets of one function lie within `bounds`. It includes the rounding of
/// their parameters, which is large for a huge circle.
double distance_bound(const mesh::Interface& a, const mesh::Interface& b, const mesh::BoundingBox& bounds) {
  return length(a.point - b.point) + length(a.radii - b.radii) +
         length(a.normal - b.normal) * bounds.diagonal() +
         std::numeric_limits<double>::epsilon() * (length(a.point) + length(a.radii));
}

/// Whether a node asks if a function other than a step is zero, by `==` or as the test of an `if`. That may
/// be so on a surface or on a whole material, and neither is found here. Of steps, it changes only where they
/// do.
bool tests_for_zero(Expr node) {
  const Exprs& arguments = node.arguments();
  if (node.op() == Op::select)
    return !is_step(arguments[0]);
  return node.op() == Op::equal && !(is_step(arguments[0]) && is_step(arguments[1]));
}

/// The expressions of which a node equals one at each point; none if it does not branch.
Exprs branches_of(Expr node) {
  const Exprs& arguments = node.arguments();
  if (node.op() == Op::abs)
    return {arguments[0], -arguments[0]};
  if (node.op() == Op::min || node.op() == Op::max)
    return arguments;
  if (node.op() == Op::select)
    return {arguments[1], arguments[2]};
  if (compares(node))
    return {0.0, 1.0};
  return {};
}

/// Each `try_` method returns false if it does not apply. Otherwise it has added surfaces that hold every
/// point at which its level function may change sign, or has cleared `is_exact`.
class ZeroSetFinder {
public:
  ZeroSetFinder(int dim, const mesh::BoundingBox& bounds, Tracing tracing)
      : dim_(dim), bounds_(bounds), tracing_(tracing) {}

  ZeroSets run(Expr step) {
    for (const Expr& node : nodes_of({step})) {
      if (node.op() == Op::less || node.op() == Op::less_equal)
        add_level(with_positions(node.arguments()[0] - node.arguments()[1], Symbol::Kind::coordinate));
      else if (tests_for_zero(node))
        result_.is_exact = false;
    }
    if (!std::ranges::all_of(result_.interfaces, &mesh::Interface::is_exact))
      result_.is_exact = false;
    return result_;
  }

private:
  void add_level(Expr level) {
    // Each kink doubles the number of branches, so this allows for about nine independent ones.
    constexpr int max_level_functions = 1000;
    if (level.is_constant() || visited_.contains(level))
      return;
    visited_.insert(level);
    if (count(visited_) > max_level_functions) {
      result_.is_exact = false;
      return;
    }
    if (try_composition(level) || try_factors(level) || try_branches(level))
      return;
    result_.is_exact = false;
    if (tracing_ == Tracing::on)
      append(result_.interfaces, trace_zero_set(level, dim_, bounds_));
  }

  /// Writes `level` as outer(inner(x)), where `outer` is an expression in `scalar_variable()`. It tries each
  /// subexpression through which alone `level` depends on position.
  bool try_composition(Expr level) {
    for (const Expr& inner : nodes_of({level})) {
      if (!inner.has(uses::position))
        continue;
      const Expr outer = replaced(level, {{inner, scalar_variable()}});
      if (!outer.has(uses::position) && (try_quadratic(inner, outer) || try_angle(inner, outer)))
        return true;
    }
    return false;
  }

  /// Adds a surface for each sign change of `outer` within `range`. `level_set` gives the surface on which
  /// the inner function has a value, up to an error of `inner_rounding` in that value.
  bool try_sign_changes(Expr outer, const Interval& range, double inner_rounding,
                        const std::function<mesh::Interface(double)>& level_set) {
    const std::optional<SignChanges> changes = find_sign_changes(outer, range);
    if (!changes)
      return false;
    if (!changes->is_complete)
      result_.is_exact = false;
    for (const Interval& cluster : changes->clusters) {
      // The sign changes somewhere in this narrow range of the inner function. In space that may still be a
      // layer, too thick to count as one surface.
      const double width = distance_bound(level_set(cluster.lower - inner_rounding),
                                          level_set(cluster.upper + inner_rounding), bounds_);
      if (!(width <= bounds_.rounding()))
        result_.is_exact = false;
      result_.interfaces.push_back(level_set(cluster.middle()));
    }
    return true;
  }

  bool try_quadratic(Expr inner, Expr outer) {
    const std::optional<Quadratic> polynomial = as_quadratic(inner, dim_, bounds_.centre());
    if (!polynomial || (polynomial->is_affine() && is_zero(polynomial->gradient)))
      return false;
    Interval range = range_between(inner, {bounds_.lower, bounds_.upper});
    if (polynomial->is_affine())
      return try_sign_changes(outer, range, rounding_at(inner, polynomial->origin),
                              [&](double value) { return level_plane(*polynomial, value); });
    const std::optional<Quadratic> centred = about_centre(*polynomial, inner, dim_);
    if (!centred)
      return false;
    // The enclosure may reach beyond the extreme value, where a square root of it is undefined.
    const bool has_minimum = dot(centred->squares, {1, 1, 1}) > 0;
    if (has_minimum)
      range.lower = std::max(range.lower, centred->value);
    else
      range.upper = std::min(range.upper, centred->value);
    return try_sign_changes(outer, range, rounding_at(inner, centred->origin),
                            [&](double value) { return level_ellipsoid(*centred, value, dim_); });
  }

  /// For affine a and b, atan2(b, a) = angle lies on the plane b cos(angle) = a sin(angle).
  bool try_angle(Expr inner, Expr outer) {
    if (inner.op() != Op::atan2)
      return false;
    const std::optional<Quadratic> b = as_quadratic(inner.arguments()[0], dim_, bounds_.centre());
    const std::optional<Quadratic> a = as_quadratic(inner.arguments()[1], dim_, bounds_.centre());
    if (!a || !b || !a->is_affine() || !b->is_affine() || is_zero(cross(a->gradient, b->gradient)))
      return false;
    const auto plane_at = [&](double angle) {
      const double cosine = std::cos(angle);
      const double sine = std::sin(angle);
      return level_plane(
          {a->origin, cosine * b->value - sine * a->value, cosine * b->gradient - sine * a->gradient}, 0);
    };
    if (!try_sign_changes(outer, {-std::numbers::pi, std::numbers::pi}, 0, plane_at))
      return false;
    // The planes are placed by the values of a and b at one point, and so inherit their rounding.
    const double misplacement = rounding_at(inner.arguments()[0], b->origin) / length(b->gradient) +
                                rounding_at(inner.arguments()[1], a->origin) / length(a->gradient);
    if (!(misplacement <= bounds_.rounding()))
      result_.is_exact = false;
    // The angle jumps on the plane b = 0. The plane a = 0 cuts the others at their common axis, so that the
    // mesh generator can keep one half of each and drop the other.
    append(result_.interfaces, {level_plane(*b, 0), level_plane(*a, 0)});
    return true;
  }

  bool try_factors(Expr level) {
    if (!contains(std::array{Op::multiply, Op::divide, Op::negate}, level.op()))
      return false;
    for (const Expr& factor : level.arguments())
      add_level(factor);
    return true;
  }

  /// Splits an outermost node that branches. At each point `level` equals one of the results. Where it jumps
  /// from one to another, a comparison within it changes, and `run` visits that too.
  bool try_branches(Expr level) {
    const Exprs nodes = nodes_of({level});
    for (const Expr& node : boost::adaptors::reverse(nodes)) {
      const Exprs branches = branches_of(node);
      if (branches.empty())
        continue;
      for (const Expr& branch : branches)
        add_level(replaced(level, {{node, branch}}));
      return true;
    }
    return false;
  }

  int dim_;
  mesh::BoundingBox bounds_;
  Tracing tracing_;
  /// The level functions so far.
  ExprSet visited_;
  ZeroSets result_;
};

} // namespace

ZeroSets zero_sets_of(Expr step, int dim, const mesh::BoundingBox& bounds, Tracing tracing) {
  return ZeroSetFinder(dim, bounds, tracing).run(step);
}

} // namespace pinncheck::problem
