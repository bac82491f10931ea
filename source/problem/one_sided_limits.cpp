#include "problem/one_sided_limits.h"

#include "support/containers.h"

namespace pinncheck::problem {
namespace {

/// The limit is extrapolated from 1, 2 and 3 times this depth, relative to the cell. A gradient that is 0/0
/// on the face still has ten digits there, and the extrapolation errs by the cube of the depth.
constexpr double first_depth = 1e-5;
/// A depth that only a true singularity or layer tells from the face.
constexpr double shallow = 1e-12;
/// For d^a, the value on the face lies about 3.5 / a second differences from the extrapolated one. So this
/// many allow for all powers down to 0.035.
constexpr double second_differences = 100;

/// One function at a point of the face, and along the inward normal from there.
struct Profile {
  double on_face = 0;
  std::array<double, 3> inner = {};

  [[nodiscard]] double extrapolated() const { return 3 * (inner[0] - inner[1]) + inner[2]; }
  [[nodiscard]] double first_difference() const { return std::abs(inner[0] - inner[1]); }
  [[nodiscard]] double second_difference() const { return std::abs(inner[0] - 2 * inner[1] + inner[2]); }

  /// Where the inner values are no numbers, nothing speaks against the one on the face.
  [[nodiscard]] bool is_continued() const {
    constexpr double rounding = 1e-13;
    return !std::isfinite(extrapolated()) ||
           std::abs(on_face - extrapolated()) <=
               second_differences * second_difference() + rounding * std::abs(inner[0]);
  }
};

/// The limit of a profile that is not continued. `nearest` is its value at the `shallow` depth.
double limit_of(const Profile& profile, double nearest) {
  const double smooth = profile.extrapolated();
  if (std::isfinite(profile.on_face)) {
    const bool is_thin_layer = std::abs(nearest - profile.on_face) < 0.1 * std::abs(smooth - profile.on_face);
    return is_thin_layer ? profile.on_face : smooth;
  }
  // Of a power or a logarithm, the second difference is as large as the first.
  constexpr double flat = 1e-4;
  if (profile.second_difference() <= 0.01 * profile.first_difference() + flat * std::abs(smooth))
    return smooth;
  // From the first step to the shallow depth, log(d) gains 23 first differences, and d^0.2 less than 8.
  const bool converges = std::abs(nearest - profile.inner[0]) <= 8 * profile.first_difference();
  return converges ? nearest : profile.on_face;
}

/// The thickness of the sample's box across its side, at point `q`.
double thickness(const mesh::MappedPoints& at, int q) {
  if (at.inverse_jacobian.rows() == 0)
    return at.longest_edge;
  Point gradient;
  for (int i = 0; i < at.dim; ++i)
    gradient[i] = at.inverse_jacobian[at.on.face->axis() * at.dim + i][q];
  return 1 / length(gradient);
}

/// Comparisons are still decided where they were: a condition keeps its branch.
mesh::MappedPoints moved_inward(mesh::MappedPoints at, double depth) {
  for (int q = 0; q < at.size(); ++q)
    at.x[q] = at.x[q] + depth * thickness(at, q) * at.inward_normal(q);
  return at;
}

bool is_whole_power(double exponent) {
  return exponent >= 0 && exponent == std::floor(exponent);
}

bool is_entire(Expr node) {
  // A comparison is decided inside the cell, so the branch that it chooses is smooth up to the face.
  constexpr std::array entire{Op::constant, Op::symbol, Op::add, Op::subtract, Op::multiply, Op::negate,
                              Op::sin,      Op::cos,    Op::exp, Op::tanh,     Op::sinh,     Op::cosh,
                              Op::atan,     Op::abs,    Op::min, Op::max,      Op::select};
  if (node.op() == Op::divide)
    return node.arguments()[1].is_constant();
  if (node.op() == Op::power)
    return node.arguments()[1].is_constant() && is_whole_power(node.arguments()[1].value());
  if (compares(node))
    return !node.has(uses::output);
  return contains(entire, node.op());
}

bool is_entire(const network::Step& step) {
  if (step.kind != network::Step::Kind::apply)
    return step.kind != network::Step::Kind::choose;
  if (step.function == network::Function::power)
    return is_whole_power(step.exponent);
  return contains(std::array{network::Function::tanh, network::Function::sigmoid, network::Function::softplus,
                             network::Function::sin, network::Function::cos, network::Function::exp,
                             network::Function::erf},
                  step.function);
}

} // namespace

bool is_entire(const Exprs& expressions) {
  const Exprs nodes = nodes_of(expressions);
  return std::all_of(nodes.begin(), nodes.end(), [](Expr node) { return is_entire(node); });
}

bool is_entire(const network::Graph& graph) {
  return std::all_of(graph.steps.begin(), graph.steps.end(),
                     [](const network::Step& s) { return is_entire(s); });
}

Table limits_on_face(const mesh::MappedPoints& at, const std::function<Table(const mesh::MappedPoints&)>& f) {
  Table values = f(at);
  const std::array<Table, 3> inner{f(moved_inward(at, first_depth)), f(moved_inward(at, 2 * first_depth)),
                                   f(moved_inward(at, 3 * first_depth))};
  Table nearest;
  for (int row = 0; row < values.rows(); ++row)
    for (int q = 0; q < at.size(); ++q) {
      const Profile profile{values[row][q], {inner[0][row][q], inner[1][row][q], inner[2][row][q]}};
      if (profile.is_continued())
        continue;
      if (nearest.rows() == 0)
        nearest = f(moved_inward(at, shallow));
      values[row][q] = limit_of(profile, nearest[row][q]);
    }
  return values;
}

double threshold_rounding(const Point& x) {
  // Four roundings of 6e-8: the threshold's own, and those of an input's scaling.
  constexpr double single_precision = 2.5e-7;
  return single_precision * length(x);
}

std::optional<mesh::MappedPoints> clear_of_interfaces(const mesh::MappedPoints& at) {
  // In unit coordinates. The first clears a threshold of zero; beyond the second the cell would suffer.
  constexpr double least_depth = 1e-12;
  constexpr double largest_depth = 1e-4;
  std::optional<mesh::MappedPoints> moved;
  for (int side = 0; side < 2 * at.dim; ++side) {
    if (!at.is_interface[side])
      continue;
    const int axis = side / 2;
    for (int q = 0; q < at.size(); ++q) {
      const double t = mesh::grid_point(at.grid, q)[axis];
      const double depth = side % 2 == 0 ? t : 1 - t;
      if (depth >= largest_depth)
        continue;
      Point across;
      Point gradient;
      for (int i = 0; i < at.dim; ++i) {
        across[i] = at.mapping.row(i, 1 + axis)[q];
        gradient[i] = at.inverse_jacobian[axis * at.dim + i][q];
      }
      const double wanted =
          std::clamp(threshold_rounding(at.x[q]) * length(gradient), least_depth, largest_depth);
      if (depth >= wanted)
        continue;
      if (!moved)
        moved = at;
      moved->x[q] = moved->x[q] + (side % 2 == 0 ? 1 : -1) * (wanted - depth) * across;
    }
  }
  return moved;
}

} // namespace pinncheck::problem
