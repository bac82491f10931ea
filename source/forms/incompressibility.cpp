#include "forms/incompressibility.h"

#include "expression/calculus.h"
#include "support/containers.h"

namespace pinncheck::forms {

std::optional<std::vector<int>> velocity_of(Expr constraint, int dim) {
  std::map<int, int> by_axis;
  ExprSet factors;
  for (const Symbol& symbol : symbols_of({constraint}, Symbol::Kind::field)) {
    if (symbol.partial.empty())
      continue;
    factors.insert(derivative(constraint, Expr(symbol)));
    if (symbol.partial.size() > 1 || !by_axis.emplace(symbol.partial[0], symbol.index).second)
      return std::nullopt;
  }
  if (count(by_axis) != dim || factors.size() != 1 || !factors.begin()->is_constant())
    return std::nullopt;
  std::vector<int> velocity;
  for (const auto& [axis, component] : by_axis)
    velocity.push_back(component);
  return velocity;
}

std::optional<System> with_gradient_of_constraint(System system, int dim) {
  for (const ScalarEquation& typed : std::vector(system.equations)) {
    const Expr constraint = expanded(typed.residual);
    const std::optional<std::vector<int>> velocity = velocity_of(constraint, dim);
    for (int axis = 0; velocity && dim > 1 && axis < dim; ++axis) {
      const int c = velocity.value()[axis];
      const int other_axis = (axis + 1) % dim;
      const Expr divergence = constraint / derivative(constraint, field(c, {axis}));
      for (ScalarEquation& equation : system.equations) {
        const Expr along = derivative(expanded(equation.residual), field(c, {axis, axis}));
        const Expr across = derivative(expanded(equation.residual), field(c, {other_axis, other_axis}));
        if (!along.is(0) || across.is(0))
          continue;
        equation.residual = equation.residual + across * divergence_term(divergence, axis);
        system.former_curl_components.push_back(c);
      }
    }
  }
  return system.former_curl_components.empty() ? std::nullopt : std::optional(system);
}

} // namespace pinncheck::forms
