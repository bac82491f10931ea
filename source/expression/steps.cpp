#include "expression/steps.h"

#include "expression/calculus.h"
#include "support/assertions.h"
#include "support/containers.h"

#include <boost/range/adaptor/reversed.hpp>

namespace pinncheck::inline expression {
namespace {

/// The nodes of `roots` that `is_leaf` accepts, and whatever is computed from those and from constants alone.
ExprSet nodes_computed_from(const Exprs& roots, bool (*is_leaf)(Expr)) {
  ExprSet found;
  const auto is_found = [&](Expr node) { return found.contains(node); };
  for (const Expr& node : nodes_of(roots))
    if (is_leaf(node) || (node.op() != Op::symbol && std::ranges::all_of(node.arguments(), is_found)))
      found.insert(node);
  return found;
}

/// The nodes of `roots` that are constants or step functions.
ExprSet piecewise_constant_nodes(const Exprs& roots) {
  return nodes_computed_from(roots, [](Expr node) { return compares(node) && is_geometric(node); });
}

/// The nodes that can be reached from `roots` without descending into a piecewise constant one. So the
/// outermost step functions are included, but not their insides.
Exprs nodes_outside_steps(const Exprs& roots, const ExprSet& piecewise_constant) {
  ExprSet reached;
  for (const Expr& root : roots)
    reached.insert(root);
  Exprs nodes = nodes_of(roots);
  // In reverse order, a node comes before its arguments.
  for (const Expr& node : boost::adaptors::reverse(nodes))
    if (reached.contains(node) && !piecewise_constant.contains(node))
      for (const Expr& argument : node.arguments())
        reached.insert(argument);
  std::erase_if(nodes, [&](Expr node) { return !reached.contains(node); });
  return nodes;
}

/// Strips a step function of arithmetic with constants, and of a selection between two constants. What is
/// left jumps wherever the whole does.
Expr without_constants(Expr step, const ExprSet& piecewise_constant) {
  while (true) {
    Exprs varying = step.arguments();
    std::erase_if(varying, [](Expr argument) { return argument.is_constant(); });
    if (varying.size() != 1 || !piecewise_constant.contains(varying[0]))
      return step;
    const bool is_arithmetic =
        contains(std::array{Op::add, Op::subtract, Op::multiply, Op::divide, Op::negate}, step.op());
    const bool selects_constants = step.op() == Op::select && varying[0] == step.arguments()[0];
    if (!is_arithmetic && !selects_constants)
      return step;
    step = varying[0];
  }
}

/// `roots` and the flux F of each div(F) in them, all expanded. A step function that is added to a flux
/// matters to the weak form, and would be lost in the flux's piecewise derivative.
Exprs expanded_with_fluxes(const Exprs& roots) {
  Exprs expressions = roots;
  for (const Expr& node : nodes_of(roots))
    if (node.op() == Op::divergence_term)
      expressions.push_back(node.arguments()[0]);
  std::ranges::transform(expressions, expressions.begin(), expanded);
  return expressions;
}

void add_once(Expr expression, Exprs& list) {
  if (!contains(list, expression))
    list.push_back(expression);
}

} // namespace

bool is_geometric(Expr expression) {
  return expression.has(uses::position) && !expression.has(~(uses::position | uses::branch));
}

bool is_step(Expr expression) {
  return piecewise_constant_nodes({expression}).contains(expression);
}

bool changes_only_at_comparisons(Expr expression) {
  const auto is_comparison_or_region = [](Expr node) {
    return compares(node) || (node.op() == Op::symbol && node.symbol().kind == Symbol::Kind::region);
  };
  return nodes_computed_from({expression}, is_comparison_or_region).contains(expression);
}

Exprs steps_in(const Exprs& roots) {
  const Exprs expressions = expanded_with_fluxes(roots);
  const ExprSet piecewise_constant = piecewise_constant_nodes(expressions);
  Exprs steps;
  for (const Expr& node : nodes_outside_steps(expressions, piecewise_constant))
    if (piecewise_constant.contains(node) && !node.is_constant())
      add_once(without_constants(node, piecewise_constant), steps);
  return steps;
}

Exprs kinks_in(const Exprs& roots) {
  const Exprs expressions = expanded_with_fluxes(roots);
  const ExprSet piecewise_constant = piecewise_constant_nodes(expressions);
  Exprs tests;
  for (const Expr& node : nodes_outside_steps(expressions, piecewise_constant)) {
    const bool has_kink = contains(std::array{Op::abs, Op::min, Op::max, Op::given}, node.op());
    if (!has_kink || piecewise_constant.contains(node))
      continue;
    for (const Expr& test : branch_tests_of_node(node))
      if (is_geometric(test))
        add_once(test, tests);
  }
  return tests;
}

Expr replaced(Expr root, const ExprMap<Expr>& replacements) {
  if (replacements.empty())
    return root;
  return fold(root, [&](Expr node, const Exprs& arguments) {
    const auto replacement = replacements.find(node);
    return replacement == replacements.end() ? rebuilt(node, arguments) : replacement->second;
  });
}

std::vector<double> values_at(const Tape& tape, const Point& x) {
  const auto bind_coordinate = [&](const Symbol& symbol, double* value) {
    PINNCHECK_DEBUG_ASSERT(is_position(symbol), "a point gives coordinates only");
    *value = x[symbol.index];
  };
  const Table values = tape.run<double>(1, bind_coordinate);
  return {values[0], values[values.rows()]};
}

} // namespace pinncheck::inline expression
