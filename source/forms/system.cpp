#include "forms/system.h"

#include "expression/calculus.h"
#include "support/containers.h"

namespace pinncheck::forms {

System typed_system(const problem::Problem& problem) {
  System system;
  for (const problem::Equation& equation : problem.equations)
    for (int k = 0; k < count(equation.residual); ++k)
      system.equations.push_back({equation.residual[k] + equation.point_loads[k], equation.source.place});
  return system;
}

Expr with_eliminated(Expr expression, const std::map<int, Expr>& eliminated) {
  if (eliminated.empty())
    return expression;
  return fold(expression, [&](Expr node, const Exprs& arguments) {
    if (node.op() == Op::divergence_term)
      return divergence_term(arguments[0], static_cast<int>(node.value()));
    if (node.op() != Op::symbol || !node.has(uses::field) || !eliminated.contains(node.symbol().index))
      return rebuilt(node, arguments);
    Expr formula = eliminated.at(node.symbol().index);
    for (const int axis : node.symbol().partial)
      formula = formula.has(uses::field) ? divergence_term(formula, axis) : spatial_derivative(formula, axis);
    return formula;
  });
}

} // namespace pinncheck::forms
