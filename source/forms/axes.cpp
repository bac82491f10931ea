#include "forms/axes.h"

#include "expression/calculus.h"
#include "forms/boundary.h"
#include "mesh/bounding_box.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::forms {
namespace {

/// Coefficients are compared at two distances from a face, which differ by this factor.
constexpr double distance_ratio = 4;
/// An exponent or a k that is found so counts as a whole number if it is this near to one.
constexpr double whole_number_tolerance = 0.01;

bool is_normal_along(const mesh::MappedPoints& point, int coordinate) {
  // Of the cosine. It allows for nodes with few digits.
  constexpr double tolerance = 1e-9;
  return std::abs(point.normal[0][coordinate]) > 1 - tolerance;
}

/// Two points just inside a face that is normal to a coordinate.
class Approach {
public:
  Approach(const problem::Problem& problem, const mesh::MappedPoints& on_face, int coordinate)
      : inward_(-std::copysign(1.0, on_face.normal[0][coordinate])) {
    // Relative to the domain: a face this near to zero is meant to lie there, and is approached to this
    // distance.
    constexpr double rounding = 1e-14;
    constexpr double distance_from_zero = 1e-9;
    // Any other is approached to this fraction of its coordinate, so that a thin wire at r = 1e-9 is no axis.
    constexpr double relative_distance = 1e-7;
    const double diameter = mesh::diameter(problem.coarse_mesh.input);
    const double x = on_face.x[0][coordinate];
    position_ = std::abs(x) < rounding * diameter ? 0 : x;
    distance_ = position_ == 0 ? distance_from_zero * diameter : relative_distance * std::abs(x);
    for (const double distance : {distance_, distance_ratio * distance_}) {
      mesh::MappedPoints& point = points_.emplace_back(on_face);
      point.x[0][coordinate] = position_ + inward_ * distance;
      if (problem.evolution)
        point.times = {problem::sample_times({}, problem.evolution->span)[0]};
    }
  }

  [[nodiscard]] double position() const { return position_; }
  /// 1 if the domain lies at higher values of the coordinate, and else -1.
  [[nodiscard]] double inward() const { return inward_; }

  /// The e for which `expression` is like d^e, in the generic state.
  [[nodiscard]] double exponent_of(Expr expression) const {
    return std::log(value(expression, 1) / value(expression, 0)) / std::log(distance_ratio);
  }
  /// The k for which it is k / d, or else zero.
  [[nodiscard]] double residue_of(Expr expression) const {
    return std::abs(exponent_of(expression) + 1) < whole_number_tolerance ? distance_ * value(expression, 0)
                                                                          : 0;
  }

private:
  [[nodiscard]] double value(Expr expression, int point) const {
    return problem::evaluate(Tape({problem::at_generic_state(expression)}), points_[point])[0][0];
  }

  double inward_;
  double position_ = 0;
  double distance_ = 0;
  std::vector<mesh::MappedPoints> points_;
};

/// A point of a face on which a coordinate has its least or its greatest value, if there is such a face.
std::optional<mesh::MappedPoints> extreme_face(const mesh::CoarseMesh& coarse_mesh, int coordinate,
                                               bool is_upper) {
  const mesh::BoundingBox bounds = mesh::bounding_box_of(coarse_mesh.input.nodes);
  const double extreme = is_upper ? bounds.upper[coordinate] : bounds.lower[coordinate];
  for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh)) {
    mesh::MappedPoints point = mesh::mapped_quadrature(coarse_mesh, face, off_centre());
    if (is_normal_along(point, coordinate) && std::abs(point.x[0][coordinate] - extreme) <= bounds.rounding())
      return point;
  }
  return std::nullopt;
}

/// Adds the face if every equation of second order degenerates on it.
void add_if_axis(const Approach& approach, int coordinate, DivergenceForm& form) {
  Axis axis{coordinate, approach.position()};
  std::optional<double> missing_power;
  for (int c = 0; c < form.components(); ++c) {
    if (!form.has_flux(c))
      continue;
    const Expr leading = derivative(form.strong[c], field(c, {coordinate, coordinate}));
    const double k =
        approach.inward() * approach.residue_of(derivative(form.strong[c], field(c, {coordinate})) / leading);
    if (!(k > 1 - whole_number_tolerance))
      return;
    // The flux may hold a part of the weight already, as that of div(r*grad(u)) holds all of it.
    const double power =
        k - approach.exponent_of(derivative(form.flux[c][coordinate], field(c, {coordinate})));
    missing_power = std::max(missing_power.value_or(0), power);
    if (approach.exponent_of(derivative(form.strong[c], field(c)) / leading) < -2 + whole_number_tolerance)
      axis.held.push_back(c);
  }
  if (!missing_power)
    return;
  const double whole = std::round(*missing_power);
  if (std::abs(*missing_power - whole) > whole_number_tolerance)
    return;
  form.axes.push_back(axis);
  form.weight =
      form.weight * power(approach.inward() * (expression::coordinate(coordinate) - axis.position), whole);
}

/// Whether the value or the derivative that a row of a condition gives at a point is infinite at some time.
bool gives_infinity(const problem::Problem& problem, Expr row, const mesh::MappedPoints& point) {
  const Tape tape({at_zero_fields(row), problem::at_generic_state(weight_of_condition(row))});
  const std::vector<double> times =
      problem.evolution ? problem::sample_times({row}, problem.evolution->span) : std::vector{0.0};
  return std::ranges::any_of(times, [&](double time) {
    const Table values = problem::evaluate(tape, mesh::at_time(point, time));
    return std::isnormal(values[0][0]) && values[1][0] == 0;
  });
}

} // namespace

void add_axes(const problem::Problem& problem, DivergenceForm& form) {
  if (form.highest_order() != 2 || !form.curl_components.empty() || !any_has(form.strong, uses::position))
    return;
  for (int coordinate = 0; coordinate < problem.dim(); ++coordinate)
    for (const bool is_upper : {false, true})
      if (const auto point = extreme_face(problem.coarse_mesh, coordinate, is_upper))
        add_if_axis(Approach(problem, *point, coordinate), coordinate, form);
  const double rounding = mesh::six_digit_rounding * mesh::diameter(problem.coarse_mesh.input);
  for (const Axis& axis : form.axes)
    for (const Point& x : problem.loaded_points)
      if (std::abs(x[axis.coordinate] - axis.position) < rounding)
        throw ComputationError(fmt::format(
            "{}: the point load at {} lies on an axis, where the volume element of the coordinates is zero. "
            "Spread it over a small region, or pose the problem in Cartesian coordinates.",
            problem.file.path.string(), describe(x, problem.dim())));
}

const Axis* axis_at(const DivergenceForm& form, const mesh::MappedPoints& point) {
  // Relative to the cell.
  constexpr double tolerance = 1e-6;
  for (const Axis& axis : form.axes)
    if (is_normal_along(point, axis.coordinate) &&
        std::abs(point.x[0][axis.coordinate] - axis.position) < tolerance * point.longest_edge)
      return &axis;
  return nullptr;
}

std::optional<std::string> source_on_an_axis(const problem::Problem& problem, const DivergenceForm& form) {
  if (form.axes.empty())
    return std::nullopt;
  for (const mesh::Subface& face : mesh::boundary_faces(problem.coarse_mesh)) {
    mesh::MappedPoints point = mesh::mapped_quadrature(problem.coarse_mesh, face, gauss(1));
    const Axis* axis = axis_at(form, point);
    if (axis == nullptr)
      continue;
    point.x[0][axis->coordinate] = axis->position;
    for (const int index : problem.conditions.on_face[mesh::input_face_of(problem.coarse_mesh, face)]) {
      const problem::Condition& condition = problem.conditions.all[index];
      const auto is_source = [&](Expr row) { return gives_infinity(problem, row, point); };
      if (!condition.is_check && std::ranges::any_of(condition.residual, is_source))
        return fmt::format("{}: '{}' puts a source on an axis, where the solution is then unbounded. Let the "
                           "domain start at the radius of the well or the wire.",
                           condition.source.place, condition.source.text);
    }
  }
  return std::nullopt;
}

bool is_singular_at_an_end(const problem::Problem& problem, const DivergenceForm& form, int component) {
  const Expr equation = form.strong[component];
  const Expr leading = derivative(equation, field(component, Partial(form.orders[component], 0)));
  for (const bool is_upper : {false, true})
    if (const auto point = extreme_face(problem.coarse_mesh, 0, is_upper))
      for (const Symbol& symbol : symbols_of({equation}, Symbol::Kind::field))
        if (Approach(problem, *point, 0).exponent_of(derivative(equation, Expr(symbol)) / leading) <
            -1 + whole_number_tolerance)
          return true;
  return false;
}

} // namespace pinncheck::forms
