#include "expression/steps.h"

#include "expression/calculus.h"
#include "support/containers.h"

#include <boost/range/adaptor/reversed.hpp>
#include <set>

namespace pinncheck::inline expression {
namespace {

/// The ids of the nodes below `roots` that are constants or step functions.
std::set<int> piecewise_constants(const Exprs& roots) {
  std::set<int> ids;
  const auto is_known = [&](Expr node) { return ids.contains(node.id()); };
  for (const Expr node : nodes_of(roots)) {
    const Exprs& arguments = node.arguments();
    const bool is_test = compares(node) && is_geometric(node);
    if (is_test || (node.op() != Op::symbol && std::all_of(arguments.begin(), arguments.end(), is_known)))
      ids.insert(node.id());
  }
  return ids;
}

/// The nodes of `roots` that lie below no step function. The largest steps are among them.
Exprs nodes_outside(const Exprs& roots, const std::set<int>& steps) {
  std::set<int> reached;
  for (const Expr root : roots)
    reached.insert(root.id());
  Exprs nodes = nodes_of(roots);
  for (const Expr node : boost::adaptors::reverse(nodes))
    if (reached.contains(node.id()) && !steps.contains(node.id()))
      for (const Expr argument : node.arguments())
        reached.insert(argument.id());
  std::erase_if(nodes, [&](Expr node) { return !reached.contains(node.id()); });
  return nodes;
}

/// Strips a step of arithmetic with constants, and of a choice between two. What is left changes wherever it
/// does.
Expr core_of(Expr step, const std::set<int>& steps) {
  while (true) {
    Exprs varying = step.arguments();
    std::erase_if(varying, [](Expr argument) { return argument.is_constant(); });
    if (varying.size() != 1 || !steps.contains(varying[0].id()))
      return step;
    const bool is_arithmetic =
        contains(std::array{Op::add, Op::subtract, Op::multiply, Op::divide, Op::negate}, step.op());
    const bool is_choice = step.op() == Op::select && varying[0] == step.arguments()[0];
    if (!is_arithmetic && !is_choice)
      return step;
    step = varying[0];
  }
}

/// `roots` worked out, and the fluxes within them too: a step that is added to a flux has no derivative.
Exprs with_fluxes(const Exprs& roots) {
  Exprs all = roots;
  for (const Expr node : nodes_of(roots))
    if (node.op() == Op::divergence_term)
      all.push_back(node.arguments()[0]);
  std::transform(all.begin(), all.end(), all.begin(), expanded);
  return all;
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
  return piecewise_constants({expression}).contains(expression.id());
}

Exprs steps_in(const Exprs& roots) {
  const Exprs worked_out = with_fluxes(roots);
  const std::set<int> ids = piecewise_constants(worked_out);
  Exprs steps;
  for (const Expr node : nodes_outside(worked_out, ids))
    if (ids.contains(node.id()) && !node.is_constant())
      add_once(core_of(node, ids), steps);
  return steps;
}

Exprs kinks_in(const Exprs& roots) {
  const Exprs worked_out = with_fluxes(roots);
  const std::set<int> ids = piecewise_constants(worked_out);
  Exprs tests;
  for (const Expr node : nodes_outside(worked_out, ids)) {
    if (ids.contains(node.id()) || !is_geometric(node))
      continue;
    if (node.op() == Op::abs)
      add_once(compare(Op::less, node.arguments()[0], 0.0), tests);
    else if (node.op() == Op::min || node.op() == Op::max)
      add_once(compare(Op::less, node.arguments()[0], node.arguments()[1]), tests);
  }
  return tests;
}

Expr replaced(Expr root, const std::map<int, Expr>& replacements) {
  if (replacements.empty())
    return root;
  return fold(root, [&](Expr node, const Exprs& arguments) {
    const auto found = replacements.find(node.id());
    return found == replacements.end() ? rebuilt(node, arguments) : found->second;
  });
}

std::vector<double> values_at(const Tape& tape, const Point& x) {
  const Table values =
      tape.run<double>(1, [&](const Symbol& symbol, double* row) { *row = x[symbol.index]; });
  return {values[0], values[0] + values.rows()};
}

} // namespace pinncheck::inline expression
