#include "forms/crossed_equations.h"

#include "expression/calculus.h"
#include "problem/time.h"
#include "support/containers.h"

namespace pinncheck::forms {
namespace {

/// The order of an imposed condition that holds this component alone. Nothing for any other.
std::optional<int> order_in(const problem::Condition& condition, int component) {
  const auto is_of_component = [&](const Symbol& symbol) { return symbol.index == component; };
  if (condition.is_check || !std::ranges::all_of(problem::field_symbols(condition.residual), is_of_component))
    return std::nullopt;
  return field_order(condition.residual);
}

/// The input faces on which component `a` has both a value and a slope.
std::vector<int> walls_of(const problem::Conditions& conditions, int a) {
  std::vector<int> walls;
  for (int face = 0; face < count(conditions.on_face); ++face) {
    std::set<std::optional<int>> orders;
    for (const int index : conditions.on_face[face])
      orders.insert(order_in(conditions.all[index], a));
    if (orders.contains(0) && orders.contains(1))
      walls.push_back(face);
  }
  return walls;
}

/// That of the problem in which, on the walls, the conditions of one order on a give way to zero flux of b.
/// That stand-in is the last of the written conditions. Throws an InputError if b has a condition there.
Boundary boundary_without(int order, const Formulation& formulation, int a, int b,
                          const std::vector<int>& walls) {
  problem::Problem changed = formulation.problem;
  problem::Conditions& conditions = changed.conditions;
  conditions.all.push_back(
      {.source = {}, .part = "", .residual = {normal_derivative(field(b), changed.dim())}});
  for (const int face : walls) {
    std::erase_if(conditions.on_face[face],
                  [&](int index) { return order_in(conditions.all[index], a) == order; });
    conditions.on_face[face].push_back(count(conditions.all) - 1);
  }
  return make_boundary(changed, formulation.form);
}

bool has_value(const BoundaryConditions& set, int component) {
  return !set.dirichlet_values.empty() &&
         !set.dirichlet_projector[component * (count(set.dirichlet_values) + 1)].is(0);
}

/// Takes the stand-in out of the list of conditions.
void remove_condition(int removed, Boundary& boundary) {
  boundary.conditions.erase(boundary.conditions.begin() + removed);
  for (BoundaryConditions& set : boundary.condition_sets) {
    std::erase_if(set.measured, [&](const auto& entry) { return entry.first == removed; });
    for (auto& entry : set.measured)
      entry.first -= entry.first > removed ? 1 : 0;
  }
}

/// The values of a come from one such boundary, and its flux from the other.
std::optional<Boundary> crossed_boundary(const Formulation& formulation, int a, int b,
                                         const std::vector<int>& walls) {
  const problem::Conditions& conditions = formulation.problem.conditions;
  Boundary with_values = boundary_without(1, formulation, a, b, walls);
  const Boundary with_slopes = boundary_without(0, formulation, a, b, walls);
  remove_condition(count(conditions.all), with_values);
  Boundary boundary = with_values;
  boundary.condition_sets.clear();
  std::map<std::pair<int, int>, int> set_indices;
  for (int face = 0; face < count(boundary.set_of_face); ++face) {
    if (with_values.set_of_face[face] < 0)
      continue;
    const auto [entry, is_new] = set_indices.try_emplace(
        {with_values.set_of_face[face], with_slopes.set_of_face[face]}, count(set_indices));
    boundary.set_of_face[face] = entry->second;
    if (!is_new)
      continue;
    BoundaryConditions& set =
        boundary.condition_sets.emplace_back(with_values.condition_sets[entry->first.first]);
    const bool is_wall = contains(walls, face);
    if (has_value(set, b) != (has_value(set, a) && !is_wall))
      return std::nullopt;
    if (!is_wall)
      continue;
    set.flux[a] = with_slopes.condition_sets[entry->first.second].flux[a];
    for (const int index : conditions.on_face[face])
      if (order_in(conditions.all[index], a) == 1) {
        set.measured.emplace_back(index, conditions.all[index].residual);
        append(set.imposed, conditions.all[index].residual);
      }
  }
  return boundary;
}

} // namespace

bool try_crossed_boundary(Formulation& formulation) {
  const DivergenceForm& form = formulation.form;
  const auto is_of_second_order = [&](int c) { return form.roles[c] == Role::primal && form.orders[c] == 2; };
  for (int a = 0; a < form.components(); ++a) {
    const std::vector<int> walls = walls_of(formulation.problem.conditions, a);
    if (walls.empty() || !is_of_second_order(a))
      continue;
    for (int b = 0; b < form.components(); ++b) {
      const auto holds_b = [&](const Symbol& symbol) { return symbol.index % form.components() == b; };
      const auto is_on_b = [&](int index) {
        return order_in(formulation.problem.conditions.all[index], b).has_value();
      };
      const auto has_condition_on_b = [&](int face) {
        return std::ranges::any_of(formulation.problem.conditions.on_face[face], is_on_b);
      };
      // The equation of a must give b, or the two are no equation of order four.
      if (b == a || !is_of_second_order(b) ||
          std::ranges::none_of(symbols_of({form.source[a]}, Symbol::Kind::field), holds_b) ||
          std::ranges::any_of(walls, has_condition_on_b))
        continue;
      try {
        if (const std::optional<Boundary> boundary = crossed_boundary(formulation, a, b, walls)) {
          formulation.boundary = *boundary;
          formulation.crossed = {a, b};
          return true;
        }
      } catch (const InputError&) {
        continue;
      }
    }
  }
  return false;
}

} // namespace pinncheck::forms
