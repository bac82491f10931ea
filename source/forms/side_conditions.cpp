#include "forms/side_conditions.h"

#include "expression/calculus.h"
#include "expression/continuity.h"
#include "mesh/locate.h"
#include "numerics/linear_conditions.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

#include <numeric>

namespace pinncheck::forms {
namespace {

/// All derivatives below a component's order are taken to be continuous, which a point load or a jump within
/// a derivative would forbid.
bool is_system_on_interval(const problem::Problem& problem) {
  const mesh::Mesh& mesh = problem.coarse_mesh.input;
  return mesh.dim == 1 && !problem.evolution && mesh.periods.empty() && mesh::count_pieces(mesh) == 1 &&
         problem.loaded_points.empty() && problem.equations.back().lost_jump == LostJump::none &&
         std::ranges::none_of(nodes_of(problem.residuals()), hides_a_jump);
}

/// For each component: its highest derivative in any equation.
std::vector<int> orders_of(const problem::Problem& problem) {
  std::vector<int> orders(problem.components());
  for (const Symbol& symbol : problem::field_symbols(problem.residuals()))
    orders[symbol.index] = std::max(orders[symbol.index], count(symbol.partial));
  return orders;
}

/// The equations, sorted so that each holds the highest derivative of its component. Nothing if they cannot
/// be.
std::optional<Exprs> paired_equations(const problem::Problem& problem, const std::vector<int>& orders) {
  Exprs equations = problem.residuals();
  std::ranges::transform(equations, equations.begin(), expanded);
  const int n = count(equations);
  // A matching by augmenting paths.
  std::vector<std::optional<int>> component_of_equation(n);
  std::vector<bool> is_visited;
  const std::function<bool(int)> find_equation = [&](int c) {
    for (int shift = 0; shift < n; ++shift) {
      const int e = (c + shift) % n;
      if (is_visited[e] || derivative(equations[e], field(c, Partial(orders[c], 0))).is(0))
        continue;
      is_visited[e] = true;
      const std::optional<int> other = component_of_equation[e];
      if (!other || find_equation(*other)) {
        component_of_equation[e] = c;
        return true;
      }
    }
    return false;
  };
  for (int c = 0; c < n; ++c) {
    is_visited.assign(n, false);
    if (!find_equation(c))
      return std::nullopt;
  }
  Exprs paired(n);
  for (int e = 0; e < n; ++e)
    paired[component_of_equation[e].value()] = equations[e];
  return paired;
}

std::vector<SideCondition> side_conditions_of(const problem::Problem& problem) {
  std::vector<SideCondition> rows;
  for (const mesh::Subface& face : mesh::boundary_faces(problem.coarse_mesh)) {
    const mesh::MappedPoints end = mesh::mapped_quadrature(problem.coarse_mesh, face, gauss(1));
    const auto with_normal = [&](const Symbol& symbol) {
      if (symbol.kind == Symbol::Kind::on_boundary)
        return Expr(end.x[0][0]);
      return symbol.kind == Symbol::Kind::normal ? Expr(end.normal[0][0]) : Expr(symbol);
    };
    for (const int index : problem.conditions.on_face[mesh::input_face_of(problem.coarse_mesh, face)])
      if (!problem.conditions.all[index].is_check)
        for (const Expr& residual : problem.conditions.all[index].residual)
          rows.push_back({end.x[0], substitute(residual, with_normal)});
  }
  for (const problem::PointCondition& point : problem.conditions.at_points)
    if (!point.condition.is_check)
      for (const Expr& residual : point.condition.residual)
        rows.push_back({point.at, residual});
  return rows;
}

/// Whether no condition follows from those at its point, or contradicts them, and none holds a derivative
/// above its component's order.
bool are_independent(const problem::Problem& problem, const std::vector<int>& orders,
                     const std::vector<SideCondition>& conditions) {
  // Of the squared sine between a condition and the others. Coefficients in unlike units may differ widely.
  constexpr double tolerance = 1e-24;
  std::map<double, LinearConditions<double>> by_position;
  for (const SideCondition& condition : conditions) {
    for (const Symbol& symbol : symbols_of({condition.residual}, Symbol::Kind::field))
      if (count(symbol.partial) > orders[symbol.index])
        return false;
    Exprs coefficients;
    for (int c = 0; c < count(orders); ++c)
      for (int order = 0; order <= orders[c]; ++order)
        coefficients.push_back(
            problem::at_generic_state(derivative(condition.residual, field(c, Partial(order, 0)))));
    const mesh::Location at = mesh::locate(problem.coarse_mesh, {condition.at})[0].value();
    const Table values = problem::evaluate(
        Tape(coefficients), mesh::mapped_point(problem.coarse_mesh, mesh::Subcell{at.coarse_cell}, at.unit));
    const LinearConditions<double>::Row row{{values[0], values[values.rows()]}};
    LinearConditions<double>& taken = by_position[condition.at[0]];
    const auto rest = taken.remainder(row);
    if (!(LinearConditions<double>::inner(rest, rest) >
          tolerance * LinearConditions<double>::inner(row, row)))
      return false;
    taken.add(row);
  }
  return true;
}

} // namespace

bool try_collocation(Formulation& formulation) {
  const problem::Problem& problem = formulation.problem;
  if (!is_system_on_interval(problem))
    return false;
  const std::vector<int> orders = orders_of(problem);
  const std::optional<Exprs> equations = paired_equations(problem, orders);
  const std::vector<SideCondition> conditions = side_conditions_of(problem);
  if (!equations || conditions.empty() ||
      count(conditions) != std::accumulate(orders.begin(), orders.end(), 0) ||
      !are_independent(problem, orders, conditions))
    return false;
  const int n = problem.components();
  DivergenceForm form{.flux = std::vector(n, Exprs(1)),
                      .source = *equations,
                      .strong = *equations,
                      .roles = std::vector(n, Role::primal),
                      .blocks = {},
                      .curl_components = {},
                      .warnings = {},
                      .moment = std::vector<Exprs>(n),
                      .point_loads = Exprs(n),
                      .orders = orders};
  for (int c = 0; c < n; ++c) {
    form.blocks.push_back({.first = c, .order = orders[c]});
    // As with a weak solution of second order, one derivative more exists where the data are smooth.
    form.weak_derivatives.push_back(std::max(0, orders[c] - 1));
  }
  formulation.form = form;
  formulation.boundary = make_measured_boundary(problem);
  formulation.side_conditions = conditions;
  return true;
}

std::string miscount_of_conditions(const problem::Problem& problem) {
  if (!is_system_on_interval(problem))
    return "";
  const std::vector<int> orders = orders_of(problem);
  const int n_wanted = std::accumulate(orders.begin(), orders.end(), 0);
  const int n_given = count(side_conditions_of(problem));
  if (n_given == n_wanted || !paired_equations(problem, orders))
    return "";
  return fmt::format(
      "{}: the orders of the equations add up to {}, so on an interval they take {}, at its ends or at "
      "points. The file gives {}. {}",
      problem.file.path.string(), n_wanted, counted(n_wanted, "condition"), n_given,
      n_given < n_wanted ? "Add the others. On an axis, the odd derivatives vanish."
                         : "List the others under 'checks'.");
}

} // namespace pinncheck::forms
