#include "enclosure/continuity.h"

#include "network/builder.h"
#include "support/containers.h"

#include <map>

namespace pinncheck::enclosure {
namespace {

bool is_comparison(Expr node) {
  return node.op() == Op::less || node.op() == Op::less_equal;
}

bool has_cut(Expr expression) {
  const Exprs nodes = nodes_of({expression});
  return std::any_of(nodes.begin(), nodes.end(), [](Expr node) {
    return is_comparison(node) || contains(std::array{Op::equal, Op::select, Op::atan2}, node.op());
  });
}

/// Whether a comparison's arguments are constants that rounding cannot have put in the wrong order.
bool is_decided(const Exprs& arguments) {
  constexpr double margin = 1e-12;
  return arguments[0].is_constant() && arguments[1].is_constant() &&
         std::abs(arguments[0].value() - arguments[1].value()) > margin * std::abs(arguments[0].value());
}

/// The limit of `expression` on the surface `from` = `to`, from where `from` - `to` has this `sign`. All
/// comparisons of these two turn together. Any other that may turn there too stays as it is, and so stands
/// for both of its values.
Expr limit_on_surface(Expr expression, Expr from, Expr to, double sign) {
  return fold(expression, [&](Expr node, const Exprs& arguments) {
    if (node == from)
      return to;
    if (is_comparison(node) && node.arguments() == Exprs{from, to})
      return rebuilt(node, {sign, 0.0});
    if (is_comparison(node) && node.arguments() == Exprs{to, from})
      return rebuilt(node, {0.0, sign});
    return is_comparison(node) && !is_decided(arguments) ? node : rebuilt(node, arguments);
  });
}

/// Whether the branches agree on the surface of `test`, however the other tests that turn there fall. If that
/// holds for each test, then any two branches that meet at a point agree, by turning one test at a time.
bool agree_where_it_turns(Expr expression, Expr test) {
  Expr from = test.arguments()[0];
  Expr to = test.arguments()[1];
  if (from.is_constant())
    std::swap(from, to);
  // The tie counts too: with min or max, it may hold on an open set.
  const Expr tie = limit_on_surface(expression, from, to, 0);
  const auto agrees = [&](double sign) {
    const Expr side = limit_on_surface(expression, from, to, sign);
    return side == tie || (side.is_constant() && tie.is_constant() &&
                           std::abs(side.value() - tie.value()) <= 0x1p-50 * std::abs(tie.value()));
  };
  return agrees(-1) && agrees(1);
}

/// Element `i` of a step where that of step `test` is zero; NaN if that does not decide it.
double value_where_zero(const network::Graph& graph, int index, int test, int i) {
  const network::Step& step = graph.steps[index];
  const network::Step& turning = graph.steps[test];
  if (index == test)
    return 0;
  if (turning.kind == network::Step::Kind::affine && turning.sources[0] == index &&
      std::abs(turning.weights[i]) == 1)
    return -turning.bias[i] * turning.weights[i];
  switch (step.kind) {
  case network::Step::Kind::gather: return step.operands[i].step < 0 ? step.operands[i].constant : NAN;
  case network::Step::Kind::affine:
    return step.weights[i] * value_where_zero(graph, step.sources[0], test, i) + step.bias[i];
  case network::Step::Kind::apply:
    return network::value_of(step.function, value_where_zero(graph, step.sources[0], test, i), step.exponent);
  default: return NAN;
  }
}

bool is_continuous(const network::Graph& graph, const network::Step& step) {
  if (step.kind != network::Step::Kind::choose)
    return step.kind != network::Step::Kind::apply || !network::is_piecewise_constant(step.function);
  const network::Step& test = graph.steps[step.sources[0]];
  if (test.kind == network::Step::Kind::subtract &&
      std::is_permutation(test.sources.begin(), test.sources.end(), step.sources.begin() + 1))
    return true;
  for (int i = 0; i < step.width; ++i)
    if (value_where_zero(graph, step.sources[1], step.sources[0], i) !=
        value_where_zero(graph, step.sources[2], step.sources[0], i))
      return false;
  return true;
}

} // namespace

bool may_jump(Expr expression) {
  return expression.has(uses::region) || has_cut(expression);
}

bool is_continuous(Expr typed) {
  const Expr expression = with_positions(typed, Symbol::Kind::coordinate);
  const Exprs nodes = nodes_of({expression});
  // What a choice tests must be made of comparisons and regions alone.
  const auto is_settled = [](Expr test) {
    return fold(test,
                [](Expr node, const Exprs& arguments) {
                  const bool is_region = node.op() == Op::symbol && node.has(uses::region);
                  return is_region || is_comparison(node) ? Expr(1.0) : rebuilt(node, arguments);
                })
        .is_constant();
  };
  return std::all_of(nodes.begin(), nodes.end(), [&](Expr node) {
    if (is_comparison(node))
      return !has_cut(node.arguments()[0]) && !has_cut(node.arguments()[1]) &&
             agree_where_it_turns(expression, node);
    return node.op() == Op::select  ? is_settled(node.arguments()[0])
           : node.op() == Op::equal ? is_settled(node)
                                    : node.op() != Op::atan2;
  });
}

bool is_continuous(const problem::Ansatz& ansatz) {
  Exprs formulas = ansatz.components;
  append(formulas, ansatz.inputs);
  if (ansatz.has_branches() && problem::derivatives_needed(ansatz.components).size() > 1)
    return false;
  return std::all_of(formulas.begin(), formulas.end(), [](Expr e) { return is_continuous(e); }) &&
         (!ansatz.graph ||
          std::all_of(ansatz.graph->steps.begin(), ansatz.graph->steps.end(),
                      [&](const network::Step& step) { return is_continuous(*ansatz.graph, step); }));
}

} // namespace pinncheck::enclosure
