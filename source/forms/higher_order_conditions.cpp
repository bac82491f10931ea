#include "forms/higher_order_conditions.h"

#include "expression/calculus.h"
#include "expression/printer.h"
#include "mesh/cell_shape.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::forms {
namespace {

/// A normal derivative whose coefficient is this small beside the others of its order is not given. A mesh's
/// normals are seldom more accurate.
constexpr double order_tolerance = 1e-7;

double value_at(Expr expression, const mesh::MappedPoints& point) {
  return problem::evaluate(Tape({problem::at_generic_state(expression)}), point)[0][0];
}

/// The order of the normal derivative of a component that a residual gives at a point. Nothing if its highest
/// derivatives are all tangential.
std::optional<int> normal_order(Expr residual, int component, const mesh::MappedPoints& point) {
  for (int order = problem::max_equation_order; order > 0; --order) {
    Expr weight;
    for (const Symbol& symbol : symbols_of({residual}, Symbol::Kind::field))
      if (symbol.index == component && count(symbol.partial) == order)
        weight = weight + call(Op::abs, derivative(residual, Expr(symbol)));
    const double size = value_at(weight, point);
    if (size == 0)
      continue;
    const Expr across = by_directional_derivative(residual, component, order, normal_vector(point.dim));
    return std::abs(value_at(across, point)) > order_tolerance * size ? std::optional(order) : std::nullopt;
  }
  return std::nullopt;
}

/// Moves to `chosen` the first surplus row that gives the component's derivative along the face, and holds no
/// other unknown.
void choose_tangential_row(const std::vector<ConditionRow>& rows, const mesh::MappedPoints& point,
                           HigherOrderRows& chosen, std::vector<int>& surplus) {
  const auto is_first_derivative = [&](const Symbol& symbol) {
    return symbol.index == chosen.component && symbol.partial.size() == 1;
  };
  const auto found = std::ranges::find_if(surplus, [&](int row) {
    const Expr residual = rows[row].residual;
    return rows[row].higher_order_component == chosen.component && is_affine(residual) &&
           std::ranges::all_of(symbols_of({residual}, Symbol::Kind::field), is_first_derivative) &&
           value_at(by_directional_derivative(residual, chosen.component, 1, plane_tangent()), point) != 0;
  });
  if (found == surplus.end())
    return;
  chosen.tangential = *found;
  surplus.erase(found);
}

void move_row(std::optional<int>& row, std::vector<int>& list) {
  if (row)
    list.push_back(*row);
  row.reset();
}

/// Short waves of m u_t + b u_nnn = 0 enter through a face where b / m is positive.
void choose_for_third_order(const problem::Problem& problem, const DivergenceForm& form,
                            const mesh::MappedPoints& point, HigherOrderRows& chosen,
                            Classification& classification) {
  const int c = chosen.component;
  const Expr dispersion = by_directional_derivative(form.strong[c], c, 3, normal_vector(point.dim));
  const bool needs_slope = value_at(dispersion * inertia_of(problem, form, c), point) > 0;
  move_row(chosen.third, classification.surplus);
  if (chosen.has_value)
    move_row(chosen.second, classification.doubled);
  if (!needs_slope)
    move_row(chosen.slope, classification.doubled);
  const bool lacks_slope = needs_slope && !chosen.slope;
  if (!lacks_slope && (chosen.has_value || chosen.second))
    return;
  throw ComputationError(
      fmt::format("{}: the equation of {} is of order three, and lacks a condition at {}. It takes the value "
                  "or the second normal derivative on every face, and also the first normal derivative where "
                  "its short waves enter the domain{}. Add that, or make the domain periodic.",
                  problem.file.path.string(), component_name(c, problem.fields()),
                  describe(point.x[0], point.dim), needs_slope ? ", as they do there" : ""));
}

/// The first condition on the second derivatives of a component that holds beside one on the third, with a
/// point of that face.
std::optional<std::pair<Expr, mesh::MappedPoints>> find_free_edge(const problem::Problem& problem,
                                                                  const DivergenceForm& form, int component) {
  for (const mesh::Subface& face : mesh::boundary_faces(problem.coarse_mesh)) {
    mesh::MappedPoints point = mesh::mapped_quadrature(problem.coarse_mesh, face, gauss(1));
    if (problem.evolution)
      point.times = {problem.evolution->span.start};
    std::map<std::optional<int>, Expr> by_order;
    for (const int index : problem.conditions.on_face[mesh::input_face_of(problem.coarse_mesh, face)])
      for (const Expr& typed : problem.conditions.all[index].residual) {
        const Expr residual =
            expanded(with_eliminated(problem::with_rate_components(typed, problem), form.eliminated));
        if (!problem.conditions.all[index].is_check && field_order({residual}) >= 2)
          by_order.try_emplace(normal_order(residual, component, point), residual);
      }
    if (by_order.contains(2) && by_order.contains(3))
      return std::pair(by_order.at(2), point);
  }
  return std::nullopt;
}

} // namespace

std::optional<int> higher_order_component_of(Expr residual, const DivergenceForm& form) {
  std::optional<int> component;
  int order = 0;
  bool differentiates_others = false;
  for (const Symbol& symbol : symbols_of({residual}, Symbol::Kind::field)) {
    const int c = symbol.index % form.components();
    if (form.orders[c] <= 2) {
      differentiates_others = differentiates_others || !symbol.partial.empty();
    } else if (count(symbol.partial) > order) {
      component = c;
      order = count(symbol.partial);
    }
  }
  // A slope beside the gradient of a temperature, say, is a part of that field's flux.
  return order == 1 && differentiates_others ? std::nullopt : component;
}

bool choose_higher_order_rows(const problem::Problem& problem, const DivergenceForm& form,
                              const std::vector<ConditionRow>& rows, const mesh::MappedPoints& point,
                              Classification& classification) {
  bool lacks_condition = false;
  for (HigherOrderRows& chosen : classification.higher_order) {
    const std::array by_order{&chosen.slope, &chosen.second, &chosen.third};
    for (int row = 0; row < count(rows); ++row) {
      if (rows[row].higher_order_component != chosen.component)
        continue;
      const std::optional<int> order = normal_order(rows[row].residual, chosen.component, point);
      if (!order || *order > count(by_order))
        classification.surplus.push_back(row);
      else if (*by_order.at(*order - 1))
        classification.doubled.push_back(row);
      else
        *by_order.at(*order - 1) = row;
    }
    if (form.orders[chosen.component] == 3) {
      choose_for_third_order(problem, form, point, chosen, classification);
      continue;
    }
    if (chosen.has_value)
      move_row(chosen.third, classification.doubled);
    else if (!chosen.third && form.dim() == 2)
      choose_tangential_row(rows, point, chosen, classification.surplus);
    if (chosen.slope)
      move_row(chosen.second, classification.doubled);
    lacks_condition = lacks_condition || !(chosen.has_value || chosen.tangential || chosen.third) ||
                      !(chosen.slope || chosen.second);
  }
  return lacks_condition;
}

Expr inertia_of(const problem::Problem& problem, const DivergenceForm& form, int component) {
  const int order = problem.evolution ? problem.evolution->time_orders[component] : 0;
  return order == 0 ? 1.0 : derivative(form.source[component], field(order * form.components() + component));
}

Expr surface_derivative(Expr expression, int axis, const mesh::CoarseMesh& coarse_mesh) {
  const bool is_curved = mesh::has_curved_cells(coarse_mesh.input);
  Expr sum = spatial_derivative(expression, axis);
  for (int k = 0; k < coarse_mesh.dim(); ++k) {
    sum = sum - normal(axis) * normal(k) * spatial_derivative(expression, k);
    if (is_curved)
      sum = sum + derivative(expression, normal(k)) * Expr(Symbol{Symbol::Kind::normal, k, {axis}});
  }
  return sum;
}

Exprs twisting_moment(const DivergenceForm& form, int component) {
  const int dim = form.dim();
  Exprs twist(dim);
  if (dim == 1 || form.moment[component].empty())
    return twist;
  for (int i = 0; i < dim; ++i) {
    twist[i] = -form.bending_moment(component) * normal(i);
    for (int j = 0; j < dim; ++j)
      twist[i] = twist[i] + form.moment[component][i * dim + j] * normal(j);
  }
  return twist;
}

Expr effective_shear_force(const problem::Problem& problem, const DivergenceForm& form, int component) {
  Expr sum = form.shear_force(component);
  const Exprs twist = twisting_moment(form, component);
  for (int axis = 0; axis < form.dim(); ++axis)
    sum = sum + surface_derivative(twist[axis], axis, problem.coarse_mesh);
  return sum;
}

void adopt_poisson_ratio(const problem::Problem& problem, DivergenceForm& form) {
  if (form.dim() != 2)
    return;
  const Exprs across = normal_vector(2);
  const Exprs along = plane_tangent();
  for (int c = 0; c < form.components(); ++c) {
    const auto edge = form.orders[c] == 4 ? find_free_edge(problem, form, c) : std::nullopt;
    if (!edge)
      continue;
    const Expr condition = edge->first;
    const Expr moment = form.bending_moment(c);
    const Expr ratio = by_directional_derivative(condition, c, 2, along) /
                       by_directional_derivative(condition, c, 2, across);
    // The added term puts this multiple of u_tt into the bending moment.
    const double multiple = value_at(ratio * by_directional_derivative(moment, c, 2, across) -
                                         by_directional_derivative(moment, c, 2, along),
                                     edge->second);
    const Exprs cofactor{field(c, {1, 1}), -field(c, {0, 1}), -field(c, {0, 1}), field(c, {0, 0})};
    for (int entry = 0; entry < count(cofactor); ++entry)
      form.moment[c][entry] = form.moment[c][entry] + multiple * cofactor[entry];
  }
}

} // namespace pinncheck::forms
