#include "forms/primal_problem.h"

#include "support/containers.h"

#include <algorithm>

namespace pinncheck::forms {

PrimalProblem primal_problem(const VariationalProblem& whole) {
  PrimalProblem primal{.problem = {.coarse_mesh = whole.coarse_mesh,
                                   .fields = {},
                                   .blocks = {},
                                   .form = {},
                                   .is_linear = whole.is_linear,
                                   .file = whole.file}};
  VariationalProblem& problem = primal.problem;
  std::vector<int>& originals = primal.original_components;
  for (const Role role : {Role::primal, Role::multiplier})
    for (const Block& block : whole.blocks)
      if (block.role == role)
        originals.push_back(block.first);
  const auto renumbered = [&](int component) {
    return static_cast<int>(std::ranges::find(originals, component) - originals.begin());
  };
  const int n_primal = static_cast<int>(std::ranges::count(whole.blocks, Role::primal, &Block::role));
  for (int component = 0; component < n_primal; ++component)
    problem.blocks.push_back({.first = component});
  for (Field unknown : whole.fields) {
    unknown.first = renumbered(unknown.first);
    if (unknown.first < n_primal)
      problem.fields.push_back(unknown);
  }

  const auto restricted = [&](Expr integrand) {
    return substitute(integrand, [&](Symbol symbol) {
      const bool is_test_function = symbol.kind == Symbol::Kind::test_function;
      if (is_test_function || symbol.kind == Symbol::Kind::field)
        symbol.index = renumbered(symbol.index);
      return is_test_function && symbol.index >= n_primal ? Expr(0.0) : Expr(symbol);
    });
  };
  problem.form = cell_form(restricted(unconditional_integrand(whole.form)));
  for (const BoundaryIntegral& integral : whole.form.boundary_faces)
    problem.form.boundary_faces.push_back({restricted(integral.integrand), integral.input_faces});
  for (const EssentialCondition& condition : whole.essential_conditions) {
    EssentialCondition part{.projector = {}, .values = Exprs(n_primal), .input_faces = condition.input_faces};
    for (int row = 0; row < n_primal; ++row)
      for (int column = 0; column < n_primal; ++column)
        part.projector.push_back(
            condition.projector[originals[row] * whole.components() + originals[column]]);
    problem.essential_conditions.push_back(part);
  }
  return primal;
}

} // namespace pinncheck::forms
