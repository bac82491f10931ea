#include "forms/whole_faces.h"

#include "expression/calculus.h"
#include "problem/pointwise.h"
#include "support/containers.h"

#include <fmt/format.h>

#include <span>

namespace pinncheck::forms {
namespace {

/// A point of a face around which `weight` is zero: it is so at all corners of one square of the grid.
std::optional<Point> zero_patch(Expr weight, const mesh::MappedPoints& grid, int n_per_axis) {
  const Table values = problem::evaluate(Tape({problem::at_generic_state(weight)}), grid);
  const int next_row = grid.dim == 3 ? n_per_axis : 0;
  for (int q = 0; q + next_row + 1 < grid.size(); ++q) {
    const bool ends_a_row = (q + 1) % n_per_axis == 0;
    const std::array corners{q, q + 1, q + next_row, q + next_row + 1};
    if (!ends_a_row && std::ranges::all_of(corners, [&](int corner) { return values[0][corner] == 0; }))
      return grid.x[q];
  }
  return std::nullopt;
}

/// Along each axis of the grid on which a face is checked. A narrower piece escapes, as a narrow feature of
/// any other data may.
int grid_points_per_axis(int dim) {
  return dim == 3 ? 16 : 64;
}

mesh::MappedPoints fine_grid_on(const problem::Problem& problem, const mesh::Subface& face, double time) {
  const int n_points = grid_points_per_axis(problem.dim());
  Quadrature midpoints{.nodes = {}, .weights = std::vector<double>(n_points, 1.0 / n_points)};
  for (int k = 0; k < n_points; ++k)
    midpoints.nodes.push_back((k + 0.5) / n_points);
  return mesh::at_time(with_clean_normals(mesh::mapped_quadrature(problem.coarse_mesh, face, midpoints)),
                       time);
}

} // namespace

mesh::MappedPoints with_clean_normals(mesh::MappedPoints points) {
  // Far above the rounding in a normal, which grows with the distance from the origin.
  constexpr double negligible_component = 1e-9;
  for (Point& normal : points.normal)
    for (int axis = 0; axis < points.dim; ++axis)
      if (std::abs(normal[axis]) < negligible_component)
        normal[axis] = 0;
  return points;
}

std::vector<Exprs> varying_weights(const problem::Problem& problem) {
  std::vector<Exprs> weights;
  for (const problem::Condition& condition : problem.conditions.all) {
    Exprs& of_rows = weights.emplace_back();
    if (condition.is_check)
      continue;
    for (const Expr& residual : condition.residual) {
      const Expr weight = weight_of_condition(residual);
      const bool may_branch_on_normal = weight.has(uses::normal) && residual.has(uses::branch);
      if (weight.has(uses::position) || may_branch_on_normal)
        of_rows.push_back(weight);
    }
  }
  return weights;
}

void check_holds_on_whole_face(const problem::Problem& problem, const problem::Condition& condition,
                               const Exprs& weights, const mesh::MappedPoints& classified_at,
                               const mesh::Subface& face, bool has_free_flux) {
  const int n_points = grid_points_per_axis(problem.dim());
  const mesh::MappedPoints grid = fine_grid_on(problem, face, classified_at.time(0));
  for (const Expr& weight : weights) {
    std::optional<Point> silent_at;
    if (!problem::vanishes(weight, {classified_at}))
      silent_at = zero_patch(weight, grid, n_points);
    else if (has_free_flux && !problem::vanishes(weight, {grid}))
      silent_at = classified_at.x[0];
    if (silent_at)
      fail_in(condition.source,
              fmt::format("this condition says nothing at {}, where a factor in it is zero, but it does "
                          "apply on a part of that face. Choose the part with 'where', and write the "
                          "condition without the factor that vanishes.",
                          describe(*silent_at, problem.dim())));
  }
}

void check_gives_values_on_whole_face(const problem::Problem& problem, const problem::Condition& condition,
                                      const BoundaryConditions& set, const mesh::Subface& face, double time) {
  for (const Expr& typed : condition.residual) {
    const Expr residual = expanded(typed);
    if (condition.is_check || !residual.has(uses::field_derivative) ||
        !contains(std::span(set.imposed).first(set.n_essential), residual))
      continue;
    Expr weight;
    for (const Symbol& symbol : symbols_of({residual}, Symbol::Kind::field))
      if (!symbol.partial.empty())
        weight = weight + call(Op::abs, derivative(residual, Expr(symbol)));
    if (!weight.has(uses::position))
      continue;
    const mesh::MappedPoints grid = fine_grid_on(problem, face, time);
    if (!problem::vanishes(weight, {grid}))
      throw ComputationError(
          fmt::format("{}: this condition gives a value on one part of the face at {}, and holds a "
                      "derivative on another. Choose the parts with 'where', and write a condition for each.",
                      condition.source.place, describe(grid.x[grid.size() / 2], problem.dim())));
  }
}

} // namespace pinncheck::forms
