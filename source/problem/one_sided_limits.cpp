#include "problem/one_sided_limits.h"

#include "support/containers.h"

namespace pinncheck::problem {
namespace {

/// Relative to the cell's thickness: the limit is extrapolated from 1, 2 and 3 times this depth. A gradient
/// that is 0/0 on the face still has ten digits there, and the extrapolation errs by the cube of the depth.
constexpr double extrapolation_depth = 1e-5;
/// Also relative to the thickness: a depth that only a true singularity or layer tells from the face.
constexpr double shallow_depth = 1e-12;

/// One function at a point of the face, and along the inward normal from there. Below, d is the depth.
struct Profile {
  double on_face = 0;
  /// At 1, 2 and 3 times the extrapolation depth.
  std::array<double, 3> inner = {};

  /// The value on the face of the parabola through the inner values.
  [[nodiscard]] double extrapolated() const { return 3 * (inner[0] - inner[1]) + inner[2]; }
  [[nodiscard]] double first_difference() const { return std::abs(inner[0] - inner[1]); }
  [[nodiscard]] double second_difference() const { return std::abs(inner[0] - 2 * inner[1] + inner[2]); }
};

/// Whether the value on the face continues the inner ones. If those are not finite, nothing speaks against
/// it.
bool is_continuous(const Profile& profile) {
  // Take d^a, scaled to 1 at the first depth. It is 0 on the face. For small a, the extrapolated value is
  // about 1, and the second difference is |1 - 2 * 2^a + 3^a|, or about a log(4/3) = a / 3.5. So this many
  // second differences allow for all powers down to 0.035.
  constexpr double max_second_differences = 100;
  // With its weights 3, -3 and 1, the extrapolation has seven times the rounding of a value, which is itself
  // the end of a long computation.
  constexpr double relative_rounding = 1e-13;
  const double tolerance =
      max_second_differences * profile.second_difference() + relative_rounding * std::abs(profile.inner[0]);
  return !std::isfinite(profile.extrapolated()) ||
         std::abs(profile.on_face - profile.extrapolated()) <= tolerance;
}

/// The limit of a profile that is not continuous. `shallow_value` is the function at the shallow depth.
double limit_of(const Profile& profile, double shallow_value) {
  const double extrapolated = profile.extrapolated();
  if (std::isfinite(profile.on_face)) {
    // A layer thinner than the extrapolation depth has nearly reached the value on the face at the shallow
    // depth, and a jump on the face has not started to. Any fraction well between 0 and 1 tells them apart.
    constexpr double layer_fraction = 0.1;
    const bool is_thin_layer =
        std::abs(shallow_value - profile.on_face) < layer_fraction * std::abs(extrapolated - profile.on_face);
    return is_thin_layer ? profile.on_face : extrapolated;
  }
  // The second difference of a power or a logarithm is of the size of the first. That of a smooth function is
  // far smaller, unless both are small beside the function itself. Both thresholds are empirical.
  constexpr double max_by_first_difference = 0.01;
  constexpr double max_by_value = 1e-4;
  const bool is_smooth = profile.second_difference() <= max_by_first_difference * profile.first_difference() +
                                                            max_by_value * std::abs(extrapolated);
  if (is_smooth)
    return extrapolated;
  // From the extrapolation depth to the shallow one, log(d) changes by 23 first differences, and d^0.2 by
  // under 8.
  constexpr double max_first_differences = 8;
  const bool converges =
      std::abs(shallow_value - profile.inner[0]) <= max_first_differences * profile.first_difference();
  return converges ? shallow_value : profile.on_face;
}

/// The thickness of the coarse cell across the face, at point q. Collocation points that were gathered from
/// several cells carry no Jacobian, and use their cell size.
double coarse_thickness(const mesh::MappedPoints& points, int q) {
  if (points.inverse_jacobian.rows() == 0)
    return points.longest_edge;
  return 1 / length(points.coordinate_gradient(points.on.face->axis(), q));
}

/// Only `x` moves. Comparisons are still decided where they were, so that a condition keeps its branch.
mesh::MappedPoints moved_inward(mesh::MappedPoints points, double depth) {
  for (int q = 0; q < points.size(); ++q)
    points.x[q] = points.x[q] + depth * coarse_thickness(points, q) * points.inward_normal(q);
  return points;
}

bool is_natural_number(double exponent) {
  return exponent >= 0 && exponent == std::floor(exponent);
}

bool is_entire_node(Expr node) {
  if (node.op() == Op::divide)
    return node.arguments()[1].is_constant();
  if (node.op() == Op::power)
    return node.arguments()[1].is_constant() && is_natural_number(node.arguments()[1].value());
  // A comparison of positions is decided inside the cell, so the branch that it chooses is smooth up to the
  // face. One of the network's outputs is decided on the face.
  if (compares(node))
    return !node.has(uses::output);
  constexpr std::array continuous{Op::constant, Op::symbol, Op::add, Op::subtract, Op::multiply, Op::negate,
                                  Op::sin,      Op::cos,    Op::exp, Op::tanh,     Op::sinh,     Op::cosh,
                                  Op::atan,     Op::erf,    Op::abs, Op::min,      Op::max,      Op::select};
  return contains(continuous, node.op());
}

bool is_entire_step(const network::Step& step) {
  using network::Function;
  if (step.kind != network::Step::Kind::apply)
    return step.kind != network::Step::Kind::choose;
  if (step.function == Function::power)
    return is_natural_number(step.exponent);
  constexpr std::array smooth{Function::tanh, Function::sigmoid, Function::softplus, Function::sin,
                              Function::cos,  Function::exp,     Function::erf};
  return contains(smooth, step.function);
}

} // namespace

bool is_entire(const Exprs& expressions) {
  return std::ranges::all_of(nodes_of(expressions), is_entire_node);
}

bool is_entire(const network::Graph& graph) {
  return !graph.external && std::ranges::all_of(graph.steps, is_entire_step);
}

Table limits_on_face(const mesh::MappedPoints& points,
                     const std::function<Table(const mesh::MappedPoints&)>& function) {
  const auto at_depth = [&](double depth) { return function(moved_inward(points, depth)); };
  Table values = function(points);
  const std::array<Table, 3> inner{at_depth(extrapolation_depth), at_depth(2 * extrapolation_depth),
                                   at_depth(3 * extrapolation_depth)};
  std::optional<Table> shallow_values;
  for (int row = 0; row < values.rows(); ++row)
    for (int q = 0; q < points.size(); ++q) {
      const Profile profile{values[row][q], {inner[0][row][q], inner[1][row][q], inner[2][row][q]}};
      if (is_continuous(profile))
        continue;
      if (!shallow_values)
        shallow_values = at_depth(shallow_depth);
      values[row][q] = limit_of(profile, (*shallow_values)[row][q]);
    }
  return values;
}

double threshold_rounding(const Point& x) {
  // Four roundings of 6e-8: that of the threshold itself, and those of scaling an input.
  constexpr double single_precision = 2.5e-7;
  return single_precision * length(x);
}

std::optional<mesh::MappedPoints> moved_off_interfaces(const mesh::MappedPoints& points) {
  // In unit coordinates. The minimum clears a threshold at the origin, where the rounding is zero. The
  // maximum caps the error that the move itself makes, in a small cell far from the origin.
  constexpr double min_depth = 1e-12;
  constexpr double max_depth = 1e-4;
  std::optional<mesh::MappedPoints> moved;
  for (int number = 0; number < 2 * points.dim; ++number) {
    if (!points.is_interface[number])
      continue;
    const mesh::LocalFace face{number};
    for (int q = 0; q < points.size(); ++q) {
      const double t = mesh::grid_point(points.grid, q)[face.axis()];
      const double depth = face.is_upper() ? 1 - t : t;
      if (depth >= max_depth)
        continue;
      const double unit_rounding =
          threshold_rounding(points.x[q]) * length(points.coordinate_gradient(face.axis(), q));
      const double safe_depth = std::clamp(unit_rounding, min_depth, max_depth);
      if (depth >= safe_depth)
        continue;
      if (!moved)
        moved = points;
      moved->x[q] = moved->x[q] - face.outward_sign() * (safe_depth - depth) * points.tangent(face.axis(), q);
    }
  }
  return moved;
}

} // namespace pinncheck::problem
